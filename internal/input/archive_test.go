package input_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
)

func TestMembersAreInputs(t *testing.T) {
	inner := archived("x", "3\n", "y", "4\n")
	inFolder(t, "z", "6\n", "a.tgz", gzipped(
		archived("d/b", "1\n", "d/._b", "junk", "link", "->d/b", "a.gz", gzipped("2\n"), "in.tar", inner, "none", "")+
			archived("second", "5\n")))
	all := readAll(t, "a.tgz", "z")
	const want = "a.tgz:d/b a.tgz:a.gz a.tgz:in.tar:x a.tgz:in.tar:y a.tgz:none a.tgz:second z"
	if all.err != nil || all.names() != want || strings.Join(all.texts, "") != "1\n2\n3\n4\n5\n6\n" {
		t.Fatalf("got %q with %q, %v", all.names(), all.texts, all.err)
	}
	if !strings.Contains(all.notes, "left out 1 file, d/._b") || !strings.Contains(all.notes, "link: a link") {
		t.Errorf("the notes are %q", all.notes)
	}
	for i, end := range all.ends {
		if rest := read(t, named("a.tgz", "z"), end); rest.err != nil || !slices.Equal(rest.labels, all.labels[i+1:]) {
			t.Errorf("after %s came %q, %v", all.labels[i], rest.names(), rest.err)
		}
	}
	if rest := read(t, named("a.tgz"), input.Position{Member: 4, Offset: 1}); !slices.Equal(rest.texts, []string{"\n", "", "5\n"}) {
		t.Errorf("from within a member came %q, %v", rest.texts, rest.err)
	}
}

func TestADamagedArchiveIsAnError(t *testing.T) {
	inFolder(t)
	whole := archived("a", strings.Repeat("1\n", 400), "b", "2\n")
	packed := gzipped(whole)
	damaged := []string{whole[:1536] + "x" + whole[1537:], packed[:len(packed)-1], packed[:len(packed)-5] + "x" + packed[len(packed)-4:]}
	for n := 512; n < len(whole); n += 128 {
		damaged = append(damaged, whole[:n])
	}
	nested := whole
	for range 4 {
		nested = archived("in", nested)
	}
	for i, stored := range append(damaged, nested) {
		write("a.tar", stored)
		err := readAll(t, "a.tar").err
		if failure, ok := errors.AsType[*fault.InputError](err); !ok || !failure.Corrupt {
			t.Errorf("case %d, of %d bytes: %v", i, len(stored), err)
		}
	}
}
