package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

var (
	epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	words = strings.Fields(`fix add remove update the a of in for with when after cache parser
		queue retry timeout index build test docs flaky race leak socket buffer release config
		migrate schema café naïve 日本語 данные \"quoted\" line\nbreak tab\there \u00e9 C:\\tmp`)
	recordKinds = map[string]func(*rand.Rand, int) string{
		"readings": reading, "logs": logLine, "spaced": spacedLogLine, "events": event,
	}
)

// dataset returns the path of a file of seeded records, writing it on first use. Its name is
// one of recordKinds, with ".gz" for the same records compressed.
func (l *lab) dataset(name string) (string, error) {
	if kind, isArray := strings.CutSuffix(name, ".array"); isArray {
		return l.array(kind)
	}
	kind, zipped := strings.CutSuffix(name, ".gz")
	path := l.path(kind + ".ndjson" + name[len(kind):])
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	f, err := os.Create(path)
	if err != nil {
		return "", err
	}
	if !zipped {
		return path, errors.Join(generate(f, kind, l.mb), f.Close())
	}
	z := gzip.NewWriter(f)
	return path, errors.Join(generate(z, kind, l.mb), z.Close(), f.Close())
}

// array returns the path of a file that has the records of a kind as one array.
func (l *lab) array(kind string) (string, error) {
	records, err := l.dataset(kind)
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(records)
	if err != nil {
		return "", err
	}
	path := l.path(kind + ".json")
	return path, os.WriteFile(path, []byte("["+strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", ",")+"]\n"), 0o600)
}

func generate(w io.Writer, kind string, mb int) error {
	record, r := recordKinds[kind], rand.New(rand.NewPCG(1, 0))
	out := bufio.NewWriterSize(w, 1<<16)
	for i, size := 0, 0; size < mb*1e6; i++ {
		n, err := fmt.Fprintln(out, record(r, i))
		if err != nil {
			return err
		}
		size += n
	}
	return out.Flush()
}

// reading is a flat record of about 100 bytes.
func reading(r *rand.Rand, i int) string {
	return fmt.Sprintf(`{"sensor":"%s-%04d","ts":"%s","temperatureC":%.2f,"humidity":%d,"ok":%t}`,
		pick(r, "boiler", "roof", "cellar", "line", "dock"), r.IntN(2000), stamp(i),
		r.NormFloat64()*12+18, r.IntN(100), r.IntN(50) > 0)
}

// logLine is an access log record of about 300 bytes, with one optional key.
func logLine(r *rand.Rand, i int) string {
	level, status, extra := "info", pick(r, 200, 200, 200, 200, 204, 301, 404), ""
	if r.IntN(20) == 0 {
		level, status = "error", pick(r, 500, 502, 503)
		extra = fmt.Sprintf(`,"error":"%s"`, sentence(r, 6))
	}
	return fmt.Sprintf(`{"ts":"%s","level":"%s","req":{"method":"%s","path":"/%s/%d","ip":"192.0.2.%d","agent":"%s"},`+
		`"status":%d,"ms":%.3f,"bytes":%d,"user":{"id":%d,"email":"u%d@example.com"},"tags":["%s","%s"],"msg":"%s"%s}`,
		stamp(i), level, pick(r, "GET", "GET", "GET", "POST", "PUT"),
		pick(r, "api/v1/orders", "api/v2/users", "static/img", "health"), r.IntN(1e5), r.IntN(255),
		pick(r, "curl/8.5.0", "Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0", "okhttp/4.12.0"),
		status, r.ExpFloat64()*40, r.IntN(1e5), r.Int64N(1<<50), r.IntN(1e6),
		pick(r, "eu", "us", "ap"), pick(r, "web", "mobile", "batch"), sentence(r, 5), extra)
}

// pythonStyle spaces and escapes JSON the way Python's json.dumps does by default.
var pythonStyle = strings.NewReplacer(`":`, `": `, `,"`, `, "`, "é", `\u00e9`, "ï", `\u00ef`, "日本語", `\u65e5\u672c\u8a9e`)

func spacedLogLine(r *rand.Rand, i int) string { return pythonStyle.Replace(logLine(r, i)) }

// event is a nested record of 0.5 to 3 KB whose payload differs by type.
func event(r *rand.Rand, i int) string {
	kind := pick(r, "push", "push", "issue", "comment", "star", "fork")
	payload := `{"action":"created"}`
	switch kind {
	case "push":
		commits := make([]string, 1+r.IntN(6))
		for c := range commits {
			commits[c] = fmt.Sprintf(`{"sha":"%016x%016x","author":%s,"message":"%s","distinct":%t}`,
				r.Uint64(), r.Uint64(), actor(r), sentence(r, 4+r.IntN(20)), r.IntN(9) > 0)
		}
		payload = fmt.Sprintf(`{"ref":"refs/heads/main","size":%d,"commits":[%s]}`, len(commits), strings.Join(commits, ","))
	case "issue", "comment":
		payload = fmt.Sprintf(`{"action":"opened","issue":{"number":%d,"title":"%s","user":%s,"assignee":null,"body":"%s"}}`,
			r.IntN(9999), sentence(r, 7), actor(r), sentence(r, 30+r.IntN(300)))
	}
	repo := r.IntN(1e6)
	return fmt.Sprintf(`{"id":"%d","type":"%s","actor":%s,"repo":{"id":%d,"name":"org%d/repo%d","url":"https://example.com/repos/%d"},`+
		`"payload":%s,"public":true,"created_at":"%s"}`,
		40000000000+i, kind, actor(r), repo, repo%977, repo, repo, payload, stamp(i))
}

func actor(r *rand.Rand) string {
	id := r.IntN(1e7)
	return fmt.Sprintf(`{"id":%d,"login":"user%d","url":"https://example.com/users/user%d","avatar_url":"https://example.com/avatars/%d?v=4"}`,
		id, id, id, id)
}

func sentence(r *rand.Rand, n int) string {
	picked := make([]string, n)
	for i := range picked {
		// Squaring favours the front of the list, so escapes and non-ASCII words are the rare ones.
		f := r.Float64()
		picked[i] = words[int(f*f*float64(len(words)))]
	}
	return strings.Join(picked, " ")
}

func stamp(i int) string {
	return epoch.Add(time.Duration(i) * 137 * time.Millisecond).Format(time.RFC3339)
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }
