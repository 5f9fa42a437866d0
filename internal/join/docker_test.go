package join

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func dockerLine(log string) []byte {
	return []byte(`{"log":"` + log + `","stream":"stderr","time":"2026-01-01T00:00:00.5Z"}`)
}

// checkUsual holds the shortcut to its plain twin, and reports whether it took the line.
func checkUsual(t *testing.T, line []byte) bool {
	t.Helper()
	var short, plain Joiner
	var got, want part
	taken := short.decodeUsual(&got, line)
	if taken && utf8.Valid(line) &&
		(!plain.decodeAny(&want, line) || string(short.decoded) != string(plain.decoded) || got.lane != want.lane || string(got.time) != string(want.time)) {
		t.Fatalf("%s gave %q, want %q", line, short.decoded, plain.decoded)
	}
	return taken
}

func TestUsualLinesOfDockerAgreeWithOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	good := []string{`\"`, `\\`, `\n`, `\/`, "a", " ", "!#", "é", "\x7f", strings.Repeat("x", 31)}
	for range 5000 {
		var log string
		for range random.IntN(40) {
			log += good[random.IntN(len(good))]
		}
		if !checkUsual(t, dockerLine(log)) {
			t.Fatalf("%s is not taken", log)
		}
		at := random.IntN(len(log) + 1)
		checkUsual(t, dockerLine(log[:at]+[]string{`"`, `\`, "\t", "\x00", `\u0041`}[random.IntN(5)]+log[at:]))
	}
}

func TestALongLineOfDockerIsRead(t *testing.T) {
	var b Batch
	New(Options{Container: true, MaxRecord: 1 << 20}).Add(&b, Lines{Text: dockerLine(strings.Repeat(`\u003c`, 16<<10) + `\n`), Line: 1})
	if len(b.Records) != 1 || string(b.Text[b.Records[0].Message:]) != strings.Repeat("<", 16<<10) {
		t.Errorf("got %.100s", b.Text)
	}
}

func FuzzDocker(f *testing.F) {
	f.Add(dockerLine(`a\"b\\\n`))
	f.Fuzz(func(t *testing.T, line []byte) { checkUsual(t, line) })
}
