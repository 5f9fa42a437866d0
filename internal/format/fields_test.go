package format_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/format"
)

func TestKeysOfFoldersReadAsIfTheRecordsHadThem(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pairs := [][2]string{
		{`{}`, `{"k":7,"s":"a\"b"}`},
		{`{ "n" : [%d,{"k":1}] }`, `{"n":[%d,{"k":1}],"k":7,"s":"a\"b"}`},
		{`{"s":%d,"t":"\n"}`, `{"s":%d,"t":"\n","k":7}`},
		{`{"k":null,"s":%d}`, `{"k":null,"s":%d}`},
		{`{"n":0,"n":%d}`, `{"n":%d,"k":7,"s":"a\"b"}`},
		{`[%d]`, `[%d]`},
	}
	var stored, spelled strings.Builder
	for n := range 5000 {
		pair := pairs[r.IntN(len(pairs))]
		fmt.Fprintln(&stored, strings.ReplaceAll(pair[0], "%d", fmt.Sprint(n)))
		fmt.Fprintln(&spelled, strings.ReplaceAll(pair[1], "%d", fmt.Sprint(n)))
	}
	keyed := filepath.Join(t.TempDir(), "k=7", "s=a%22b")
	must(0, os.MkdirAll(keyed, 0o755))
	must(0, os.WriteFile(filepath.Join(keyed, "000"), []byte(stored.String()), 0o644))
	c := trial{format: &format.JSON{}, blockSize: 8 << 10}
	got, want := must(c.read(t, keyed)), must(c.read(t, folder(t, spelled.String())))
	if got.blocks < 5 || !slices.Equal(got.records, want.records) {
		t.Errorf("in %d blocks, got %q, want %q", got.blocks, got.records[:5], want.records[:5])
	}
}
