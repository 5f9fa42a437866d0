package writer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/plain"
	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// randomValues returns values of a width, or of any if that is 0, drawn from so many, and the same as a column has them.
func randomValues(r *rand.Rand, count, different, width int) (values [][]byte, joined []byte) {
	salt := r.Uint64()
	for range count {
		own := rand.New(rand.NewPCG(salt, r.Uint64N(uint64(different))))
		v := make([]byte, cmp.Or(width, own.IntN(24)))
		for i := range v {
			v[i] = []byte{0, 1, 0x7f, 0x80, 0xff}[own.IntN(5)]
		}
		values = append(values, v)
		if width == 0 {
			joined = plain.AppendByteArray(joined, v)
		} else {
			joined = append(joined, v...)
		}
	}
	return values, joined
}

// The plain twin of a dictionary is a map.
func TestDictionaryNumbersValuesInOrder(t *testing.T) {
	served := 0
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 3))
		width := []int{0, 0, 4, 8, 20}[seed%5]
		values, joined := randomValues(r, 3000, 1<<r.IntN(14), width)
		var d dictionary
		indices, numbers := make([]int32, len(values)), map[string]int32{}
		if !d.encode(indices, [][]byte{nil, joined}, len(joined), width) {
			continue
		}
		served++
		rest := d.plain
		for i, v := range values {
			if _, known := numbers[string(v)]; !known {
				var stored []byte
				stored, rest = cutValue(rest, width)
				numbers[string(stored)] = int32(len(numbers))
			}
			if want, known := numbers[string(v)]; !known || indices[i] != want {
				t.Fatalf("seed %d: value %d has the number %d, want %d", seed, i, indices[i], want)
			}
		}
	}
	if served < 30 || served == 60 {
		t.Errorf("the dictionary served %d pages of 60", served)
	}
}

func BenchmarkDictionary(b *testing.B) {
	for _, width := range []int{0, 4, 8} {
		b.Run(fmt.Sprint("width=", width), func(b *testing.B) {
			values, joined := randomValues(rand.New(rand.NewPCG(1, 1)), 50_000, 2000, width)
			indices := make([]int32, len(values))
			b.SetBytes(int64(len(joined)))
			for b.Loop() {
				new(dictionary).encode(indices, [][]byte{joined}, len(joined), width)
			}
		})
	}
}

func TestBoundsAreTheLeastAndTheGreatest(t *testing.T) {
	le := binary.LittleEndian
	long := func(v []byte) *big.Int {
		return new(big.Int).Sub(new(big.Int).SetBytes(v), new(big.Int).Lsh(big.NewInt(int64(v[0]>>7)), uint(8*len(v))))
	}
	byFloat := func(x, y []byte) int { return cmp.Compare(float(x), float(y)) }
	for name, compare := range map[string]func(x, y []byte) int{
		"int32":         func(x, y []byte) int { return cmp.Compare(int32(le.Uint32(x)), int32(le.Uint32(y))) },
		"int64":         func(x, y []byte) int { return cmp.Compare(int64(le.Uint64(x)), int64(le.Uint64(y))) },
		"uint32":        func(x, y []byte) int { return cmp.Compare(le.Uint32(x), le.Uint32(y)) },
		"uint64":        func(x, y []byte) int { return cmp.Compare(le.Uint64(x), le.Uint64(y)) },
		"decimal(30,0)": func(x, y []byte) int { return long(x).Cmp(long(y)) },
		"float":         byFloat, "double": byFloat, "binary": bytes.Compare, "binary(3)": bytes.Compare,
	} {
		kind, _ := column.Parse(name)
		leaf := &shred.Leaf{Type: kind, Width: cell.Width(kind)}
		for seed := range uint64(200) {
			r := rand.New(rand.NewPCG(seed, 4))
			var b bounds
			var all [][]byte
			for range 2 {
				values, joined := randomValues(r, 1+r.IntN(10), 1000, leaf.Width)
				b.include(leaf, joined)
				all = append(all, values...)
			}
			s := b.statistics(leaf)
			if kind.Kind.IsFloat() && slices.ContainsFunc(all, func(v []byte) bool { return math.IsNaN(float(v)) }) {
				if s.MinValue != nil || s.MaxValue != nil {
					t.Fatalf("%s: %x has a NaN, and bounds", name, all)
				}
			} else if compare(s.MinValue, slices.MinFunc(all, compare)) != 0 || compare(s.MaxValue, slices.MaxFunc(all, compare)) != 0 {
				t.Fatalf("%s: %x lies between %x and %x", name, all, s.MinValue, s.MaxValue)
			}
		}
	}
}

func FuzzPackBits(f *testing.F) {
	f.Add([]byte{1, 0, 0, 1, 1, 1, 0, 1, 0, 1})
	f.Fuzz(func(t *testing.T, bools []byte) {
		var want []byte
		for i := range bools {
			bools[i] &= 1
			want = plain.AppendBoolean(want, i, bools[i] == 1)
		}
		if got := bools[:packBits(bools)]; !bytes.Equal(got, want) {
			t.Errorf("got %x, want %x", got, want)
		}
	})
}
