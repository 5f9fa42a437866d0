package parquet_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/testenv"
)

// peers runs testdata/peers.py, and returns what it prints.
func peers(t *testing.T, args ...string) []byte {
	t.Helper()
	return testenv.Python(t, append([]string{"testdata/peers.py"}, args...)...)
}

func saved(t *testing.T, file []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "weir.parquet")
	return must(name, os.WriteFile(name, file, 0o600))
}

// sampleRows are nested, have nulls at each level, and have columns that suit a dictionary, that do
// not, and that stop suiting one.
func sampleRows(count int) (text []byte) {
	r := rand.New(rand.NewPCG(7, 7))
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	for i := range count {
		text = fmt.Appendf(text, `{"id":%d,"ratio":%d.25,"ok":%s,"level":%s,"text":"é\n%070d","none":null,"user":%s,"rows":%s}`+"\n",
			r.Int64()-1<<62, i%9-4, pick("true", "false", "null"), pick(`"info"`, `""`, "null"), max(i, count/2),
			pick("null", `{}`, `{"name":"a","tags":[]}`, `{"tags":["x",null,"y"]}`),
			pick("null", "[]", "[[]]", `[[{"n":1},null],null,[{"n":null},{"n":2}]]`))
	}
	return text
}

func TestPeersReadWhatIsWritten(t *testing.T) {
	t.Parallel()
	text := sampleRows(12_000)
	file := saved(t, write(text, 11_000))
	for _, reader := range []string{"pyarrow", "polars"} {
		assertSameRows(t, peers(t, "read", file, reader), text)
	}
}

func TestPeersSeeTheBounds(t *testing.T) {
	t.Parallel()
	long := "a" + strings.Repeat("é", 100)
	text := fmt.Sprintf(`{"i":-5,"f":0,"b":true,"s":"","long":%q,"l":[3,null]} {"i":3,"f":-2.5,"s":"é","long":%[1]q,"l":[]} {"i":3,"s":"z"}`, long)
	want := fmt.Sprintf(`{"i":[-5,3,0],"f":[-2.5,0.0,1],"b":[true,true,2],"s":["","é",0],"long":[%q,%q,1],"l.list.element":[3,3,3]}`,
		long[:127], long[:125]+"ê")
	assertSameRows(t, peers(t, "bounds", saved(t, write([]byte(text), 10))), []byte(want))
}

func TestReadsWhatPeersWrite(t *testing.T) {
	t.Parallel()
	text, folder := sampleRows(2000), t.TempDir()
	peers(t, "copy", saved(t, write(text, 2000)), folder)
	entries := must(os.ReadDir(folder))
	if len(entries) != 21 {
		t.Fatalf("%d files", len(entries))
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			file, o := must(os.ReadFile(filepath.Join(folder, entry.Name()))), everything()
			o.BlockSize = 4 << 10
			assertSameRows(t, must(read(t, file, o)), text)

			// Most of these have no checksums, so damage reaches the decoders, which must not panic.
			r := rand.New(rand.NewPCG(1, 1))
			for range 20 {
				file[r.IntN(len(file))] ^= 1 << r.IntN(8)
				_, _ = read(t, file, o)
			}
		})
	}
}

func TestReadsTypesThatJSONLacks(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	peers(t, "types", folder)
	for name, want := range map[string]string{
		"unsigned":   `18446744073709551615`,
		"unsigned32": `4294967295`,
		"float32":    `1.1 1e-07 0 1.7976931348623157e+308`,
		"float16":    `-1.5 5.960464477539063e-08`,
		"decimal":    `-0.005 -12345678901234567890123.450`,
		"date":       `"0001-01-01"`,
		"time":       `"01:02:03.000004"`,
		"millis":     `"1969-12-31T23:59:59.120Z"`,
		"nanos":      `"1970-01-01T00:00:00.000000001" "1970-01-01T00:00:00.000000000"`,
		"int96":      `"1969-12-31T23:59:59.120000000Z"`,
		"bytes":      `"/wA="`,
		"uuid":       `"01234567-89ab-cdef-0123-456789abcdef"`,
		"json":       `{"a":[1.0]}`,
		"map":        `{"1":"a","2":null} {} null`,
		"twins":      `1,"v_3":2,"v_2":3`,
	} {
		want = `{"v":` + strings.ReplaceAll(want, " ", "}\n{\"v\":") + "}\n"
		if got, err := read(t, must(os.ReadFile(filepath.Join(folder, name))), everything()); string(got) != want {
			t.Errorf("%s: got %s%v, want %s", name, got, err, want)
		}
	}
	_, err := read(t, must(os.ReadFile(filepath.Join(folder, "not-json"))), everything())
	if err == nil || !strings.Contains(err.Error(), `not JSON`) {
		t.Errorf("a JSON column that holds other text: %v", err)
	}
}
