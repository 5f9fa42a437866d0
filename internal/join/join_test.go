package join

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const noon = "2026-01-01T12:00:00Z"

func startsWithE(line []byte) bool { return len(line) > 0 && line[0] == 'E' }

// texts returns the records of b, with a mark before those that are not good.
func texts(b *Batch) (all []string) {
	start := uint32(0)
	for _, r := range b.Records {
		text := strings.TrimPrefix(string(b.Text[start:r.End]), noon+" ")
		switch {
		case r.TooLarge:
			text = "large: " + text
		case r.Unreadable():
			text = "unreadable: " + text
		}
		all, start = append(all, text), r.End
	}
	return all
}

// joinAll gives text to a Joiner some lines at a time.
func joinAll(o Options, text string, linesAtOnce int) *Batch {
	j, b, next := New(o), new(Batch), Lines{Line: 1}
	for lines := range slices.Chunk(slices.Collect(strings.Lines(text)), linesAtOnce) {
		next.Text = []byte(strings.Join(lines, ""))
		next.Line, next.Offset = j.Add(b, next), next.Offset+int64(len(next.Text))
	}
	j.End(b)
	return b
}

func TestLinesAreJoined(t *testing.T) {
	container, traces := Options{Container: true, MaxRecord: 100}, Options{Starts: startsWithE, MaxRecord: 10}
	for name, c := range map[string]struct {
		o    Options
		text string
		want []string
	}{
		"streams":       {container, "T stdout P a\nT stderr F b\nT stdout F c\n", []string{"stderr F b", "stdout F ac"}},
		"empty":         {container, "T stdout F \nT stdout F\n\n", []string{"stdout F ", "stdout F "}},
		"more tags":     {container, "T stdout P:x a \nT stdout F:y b\r\n", []string{"stdout F a b"}},
		"ends in parts": {container, "T stderr P a\nT stdout P b", []string{"stderr F a", "stdout F b"}},
		"a character":   {container, "T stdout P \xc3\nT stdout F \xa9\n", []string{"stdout F é"}},
		"not a runtime": {container, "hello\nT stdin F a\nT stdout X a\n{}\n", []string{"unreadable: hello", "unreadable: stdin F a", "unreadable: stdout X a", "unreadable: {}"}},
		"docker": {
			container, `{"log":"\u003c","stream":"stderr","time":"T"}` + "\n" + `{"attrs":{"log":"x"},"time":"T","stream":"stderr","log":"a\r\n"}`,
			[]string{"stderr F <a"},
		},
		"traces":    {traces, "\ufeff a\nE1\n b\n\nE2", []string{" a", "E1\n b\n", "E2"}},
		"too large": {traces, "E1\n 4567\n 9012\n more\nE2\n", []string{"large: E1\n 4567\n ", "E2"}},
	} {
		for _, atOnce := range []int{1, 100} {
			if got := texts(joinAll(c.o, strings.ReplaceAll(c.text, "T", noon), atOnce)); !slices.Equal(got, c.want) {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	}
}

// TestWhatARuntimeSplitsIsJoinedAgain writes random traces to both streams, as either runtime would.
func TestWhatARuntimeSplitsIsJoinedAgain(t *testing.T) {
	for seed := range uint64(200) {
		random, streams := rand.New(rand.NewPCG(seed, 0)), [2]string{"stdout", "stderr"}
		var want, parts [2][]string
		for lane, stream := range streams {
			for n := range random.IntN(20) {
				trace := fmt.Sprintf("E%d %s%s", n, strings.Repeat(`"\`, random.IntN(9)), strings.Repeat("\n at E", random.IntN(3)))
				want[lane] = append(want[lane], stream+" F "+trace)
				for line := range strings.Lines(trace + "\n") {
					for part := range slices.Chunk([]byte(line), 1+random.IntN(12)) {
						parts[lane] = append(parts[lane], logLine(stream, string(part), seed%2 == 0))
					}
				}
			}
		}
		var text strings.Builder
		for len(parts[0])+len(parts[1]) > 0 {
			if lane := random.IntN(2); len(parts[lane]) > 0 {
				text.WriteString(parts[lane][0])
				parts[lane] = parts[lane][1:]
			}
		}
		got := texts(joinAll(Options{Container: true, Starts: startsWithE, MaxRecord: 1000}, text.String(), 1+random.IntN(9)))
		slices.SortStableFunc(got, func(a, b string) int { return strings.Compare(b[:6], a[:6]) })
		if !slices.Equal(got, slices.Concat(want[:]...)) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want)
		}
	}
}

func logLine(stream, part string, docker bool) string {
	if docker {
		log, _ := json.Marshal(part)
		return fmt.Sprintf(`{"log":%s,"stream":%q,"time":%q}`+"\n", log, stream, noon)
	} else if strings.HasSuffix(part, "\n") {
		return noon + " " + stream + " F " + part
	}
	return noon + " " + stream + " P " + part + "\n"
}

func TestAPauseEndsARecordButOnlyALongOneALine(t *testing.T) {
	j, b := New(Options{Container: true, Starts: startsWithE, MaxRecord: 100, Live: true}), new(Batch)
	want := func(records ...string) {
		t.Helper()
		if got := texts(b); !slices.Equal(got, records) {
			t.Fatalf("got %q, want %q", got, records)
		}
		*b = Batch{}
	}
	j.Add(b, Lines{Text: []byte(noon + " stdout F E1\n" + noon + " stderr P E2\n")})
	j.Pause(b, RecordPause-time.Millisecond)
	want()
	j.Pause(b, RecordPause)
	want("stdout F E1")
	j.Add(b, Lines{Text: []byte(noon + " stderr F \n2026-01-01T12:00:04Z stdout P busy\n")})
	want()
	j.Add(b, Lines{Text: []byte("2026-01-01T12:00:05Z stdout P busy\n")})
	want("stderr F E2")
	j.Pause(b, linePause)
	want("2026-01-01T12:00:04Z stdout F busybusy")
}

func TestATimeHasOnlyPlainCharacters(t *testing.T) {
	for at := range len(noon) {
		for c := range 256 {
			text := []byte(noon)
			text[at] = byte(c)
			if want := '+' <= c && c <= 'Z' && (text[at] == noon[at] || at != 4 && at != 10 && at != 13); isTime(text) != want {
				t.Fatalf("isTime(%q) is not %t", text, want)
			}
		}
	}
}

func FuzzJoiner(f *testing.F) {
	f.Add(noon+" stdout P E\n"+noon+" stderr F a\n"+noon+" stdout F b\nx\n", true)
	f.Add(`{"log":"E\ud83d\n","stream":"stdout","time":"`+noon+`"}`+"\n[1]\n{\"log\":1}", true)
	f.Add("E\n a\r\n\nE"+strings.Repeat("x", 99), false)
	f.Fuzz(func(t *testing.T, text string, container bool) {
		o := Options{Container: container, Starts: startsWithE, MaxRecord: 90}
		whole, byLine := joinAll(o, text, 1000), joinAll(o, text, 1)
		if string(whole.Text) != string(byLine.Text) || !slices.Equal(whole.Records, byLine.Records) {
			t.Fatalf("at once %q, by line %q", texts(whole), texts(byLine))
		}
		for _, r := range whole.Records {
			if r.Message > r.End || int(r.End-r.Message) > o.MaxRecord {
				t.Fatalf("%+v is not within the limit", r)
			}
		}
	})
}
