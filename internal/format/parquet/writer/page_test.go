package writer

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// entries are those of a column, with a level of each kind for each.
type entries struct {
	repetitions, definitions []byte
	values                   [][]byte
}

// randomColumn returns a Column with runs of the lengths that spans gives, and adds its entries to all.
func randomColumn(r *rand.Rand, leaf *shred.Leaf, spans []byte, drawn [][]byte, all *entries) (c shred.Column) {
	for _, span := range spans {
		run := shred.Run{Count: 1 + uint32(span), Repetition: uint8(r.IntN(int(leaf.Repeated) + 1)), Definition: leaf.Defined}
		if r.IntN(3) == 0 {
			run.Definition = uint8(r.IntN(int(leaf.Defined)))
		}
		c.Runs = append(c.Runs, run)
		for range run.Count {
			all.repetitions, all.definitions = append(all.repetitions, run.Repetition), append(all.definitions, run.Definition)
			if run.Definition < leaf.Defined {
				continue
			}
			v := drawn[r.IntN(len(drawn))]
			if leaf.Width == 0 {
				c.Values = binary.LittleEndian.AppendUint32(c.Values, uint32(len(v)))
			}
			c.Values, all.values = append(c.Values, v...), append(all.values, v)
		}
	}
	return c
}

// decodeChunk reads the pages of a chunk with the decoders of parquet-go.
func decodeChunk(t *testing.T, leaf *shred.Leaf, data []byte) (all entries) {
	var dictionary [][]byte
	for len(data) > 0 {
		var header format.PageHeader
		reader := new(thrift.CompactProtocol).NewReaderFromBytes(data)
		must(0, thrift.NewDecoder(reader).Decode(&header))
		stored := data[reader.BytesRead():][:header.CompressedPageSize]
		data = data[reader.BytesRead()+len(stored):]
		body := must(new(zstd.Codec).Decode(nil, stored))
		if len(body) != int(header.UncompressedPageSize) || int32(crc32.ChecksumIEEE(stored)) != header.CRC {
			t.Fatalf("the header %+v does not describe its page", header)
		}
		if header.Type == format.DictionaryPage {
			dictionary = decodePlain(leaf, body, int(header.DictionaryPageHeader.V.NumValues))
			continue
		}
		count := int(header.DataPageHeader.V.NumValues)
		repetitions, body := decodeLevels(body, leaf.Repeated, count)
		definitions, body := decodeLevels(body, leaf.Defined, count)
		all.repetitions, all.definitions = append(all.repetitions, repetitions...), append(all.definitions, definitions...)
		count = bytes.Count(definitions, []byte{leaf.Defined})
		if header.DataPageHeader.V.Encoding == format.Plain {
			all.values = append(all.values, decodePlain(leaf, body, count)...)
			continue
		}
		for _, i := range must((&rle.Encoding{BitWidth: int(body[0])}).DecodeInt32(nil, body[1:]))[:count] {
			all.values = append(all.values, dictionary[i])
		}
	}
	return all
}

func decodeLevels(body []byte, highest uint8, count int) (levels, rest []byte) {
	if highest == 0 {
		return make([]byte, count), body
	}
	end := 4 + binary.LittleEndian.Uint32(body)
	return must((&rle.Encoding{BitWidth: bits.Len8(highest)}).DecodeLevels(nil, body[4:end]))[:count], body[end:]
}

func decodePlain(leaf *shred.Leaf, body []byte, count int) (values [][]byte) {
	switch {
	case leaf.Type.Kind == column.Boolean:
		for i := range count {
			values = append(values, []byte{body[i/8] >> (i % 8) & 1})
		}
	case leaf.Width > 0:
		values = slices.Collect(slices.Chunk(body, leaf.Width))
	default:
		must(0, plain.RangeByteArray(body, func(v []byte) error { values = append(values, v); return nil }))
	}
	return values
}

func FuzzPagesAgreeWithLibrary(f *testing.F) {
	for seed := range uint64(100) {
		spans := make([]byte, 1+seed%40)
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(spans)
		f.Add(seed, spans)
	}
	encoder := &pageEncoder{compression: codec.Compression{Format: codec.Zstd}}
	f.Fuzz(func(t *testing.T, seed uint64, spans []byte) {
		r := rand.New(rand.NewPCG(seed, 6))
		kind := must(column.Parse([]string{"boolean", "int32", "int64", "binary", "binary(3)", "binary(20)"}[r.IntN(6)]))
		leaf := &shred.Leaf{Type: kind, Width: cell.Width(kind), Defined: uint8(1 + r.IntN(1<<r.IntN(8))), Repeated: uint8(r.IntN(3))}
		drawn, _ := randomValues(r, 1<<r.IntN(12), 1<<20, leaf.Width)
		if kind.Kind == column.Boolean {
			drawn = [][]byte{{0}, {1}}
		}
		var want entries
		c := chunk{leaf: leaf, dictionary: dictionary{expected: r.Int32N(3000)}}
		for last := false; !last; {
			n := min(len(spans), 1+r.IntN(20))
			s := &stripe{fragments: []*shred.Fragment{{Columns: []shred.Column{randomColumn(r, leaf, spans[:n], drawn, &want)}}}}
			spans, last = spans[n:], n == len(spans)
			if last {
				s.ends = new(group)
			}
			encoder.encode(c.nextPage(s, 0))
		}
		var file bytes.Buffer
		meta := must(c.write(&file, 0, format.Zstd))
		got := decodeChunk(t, leaf, file.Bytes())
		if !bytes.Equal(got.repetitions, want.repetitions) || !bytes.Equal(got.definitions, want.definitions) || !slices.EqualFunc(got.values, want.values, bytes.Equal) {
			t.Errorf("the entries of %+v come back changed", leaf)
		}
		if meta.NumValues != int64(len(want.definitions)) || meta.Statistics.NullCount != int64(len(want.definitions)-len(want.values)) {
			t.Errorf("the chunk is described as %+v", meta)
		}
	})
}
