package lake

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/spool"
)

// framed is a Table whose files have a first and a last line, and which holds rows back until Flush.
type framed struct {
	table.Table // whose other methods a Writer does not call
	waits       bool
}

type framedFile struct {
	table.File
	w    io.Writer
	held []byte
}

func (t framed) Waits() bool { return t.waits }

func (framed) NewFile(to table.Destination) (table.File, error) {
	return &framedFile{w: to.(io.Writer), held: []byte("head\n")}, nil
}

func (f *framedFile) Write(rows []byte) error {
	f.held = append(f.held, rows...)
	return nil
}

func (f *framedFile) Flush() error {
	_, err := f.w.Write(f.held)
	f.held = nil
	return err
}

func (f *framedFile) Finish() error {
	f.held = append(f.held, "foot\n"...)
	return f.Flush()
}

// A piece is what goes into one chunk.
type piece struct {
	rows      []testRow
	size      int
	continues bool // it begins among the rows of a record
}

type testRow struct {
	text, partition string
	endsRecord      bool
}

func (p *piece) pack(c *Chunk, compressor *codec.Compressor) *Chunk {
	c.Reset()
	for _, row := range p.rows {
		c.Add([]byte(row.text), []byte(row.partition))
		if row.endsRecord {
			c.EndRecord()
		}
	}
	c.Pack(compressor)
	return c
}

// makePieces returns about size bytes of rows, each of which begins with the number of its record.
func makePieces(rng *rand.Rand, size int, partitionOf func(done int) string) (pieces []*piece, want contents) {
	texts := map[string][]byte{}
	p, limit := new(piece), 0
	for record, done := 0, 0; done < size; record++ {
		for result := range 1 + rng.IntN(3)/2*rng.IntN(6) {
			if p.size >= limit {
				p, limit = &piece{continues: result > 0}, 1+rng.IntN(1<<(9+rng.IntN(11)))
				pieces = append(pieces, p)
			}
			partition, row := partitionOf(done), fmt.Sprintf("%d %x %s\n", record, rng.Uint64(), strings.Repeat("z", rng.IntN(200)))
			p.rows, p.size = append(p.rows, testRow{text: row, partition: partition}), p.size+len(row)
			texts[partition], done = append(texts[partition], row...), done+len(row)
		}
		p.rows[len(p.rows)-1].endsRecord = true
	}
	want = contents{}
	for partition, text := range texts {
		want[partition] = string(text)
	}
	return pieces, want
}

// writePieces commits them. With checkpoints it is stopped a few times, some way past the last.
func writePieces(t *testing.T, rng *rand.Rand, p place, o WriterOptions, pieces []*piece) {
	var saved []byte
	var chunk Chunk
	from, compressor := 0, o.Compression.NewCompressor()
	attempt := func(stops bool) {
		d, err := Open(t.Context(), p.store(), p.root+"lake/", catalog.Options{Resume: o.Checkpoints})
		must(t, err)
		defer func() { must(t, d.Suspend()) }()
		var state *State
		if saved != nil {
			must(t, json.Unmarshal(saved, &state))
		}
		must(t, d.Clear(state))
		stage, err := d.Begin(Create, catalog.Layout{})
		must(t, err)
		w, err := NewWriter(t.Context(), stage, o)
		must(t, err)
		defer func() { must(t, w.Close()) }()
		if state != nil {
			must(t, w.Restore(state))
		}
		for i, end := from, from+rng.IntN(len(pieces)/2+1); i < len(pieces); i++ {
			if stops && i == end {
				return
			}
			if o.Checkpoints && !pieces[i].continues && rng.IntN(8) == 0 {
				state, err := w.Checkpoint()
				must(t, err)
				saved, err = json.Marshal(state)
				must(t, err)
				from = i
			}
			must(t, w.Write(pieces[i].pack(&chunk, compressor)))
			if most := max(o.Spool.Limit()/8, pieceSize); w.memory > most || w.stage.open.Load() > keptOpen+1 {
				t.Fatalf("%d bytes are pending, and %d files open", w.memory, w.stage.open.Load())
			}
		}
		if !stops {
			batch, err := w.Finish()
			must(t, err)
			must(t, d.plan(t.Context(), batch, rewrite{}))
			must(t, commitPlanned(t.Context(), d))
		}
	}
	for i := 0; o.Checkpoints && i < 3; i++ {
		attempt(true)
	}
	attempt(false)
}

func TestEveryRowLandsInOrder(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	must(t, err)
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 3))
		kind, partitions, size := []string{"local", "s3"}[rng.IntN(2)], []int{0, 3, 9, 70}[rng.IntN(4)], 1<<rng.IntN(3)<<20
		o := WriterOptions{
			Ending:      ".txt",
			Table:       []table.Table{nil, nil, nil, framed{}, framed{waits: true}}[rng.IntN(5)],
			Compression: codec.Compression{Format: []codec.Format{codec.None, codec.Gzip, codec.Zstd}[rng.IntN(3)]},
			FileSize:    []int64{0, 40_000, 300_000}[rng.IntN(3)],
			FileRecords: []int64{0, 0, 700}[rng.IntN(3)],
			Checkpoints: rng.IntN(2) == 0,
			Spool:       spool.New(spool.Options{Dir: t.TempDir(), Budget: spool.NewBudget(1 << (19 + rng.IntN(8)))}),
		}
		if rng.IntN(4) == 0 {
			o.Recipients = []string{identity.Recipient().String()}
		}
		sealed := kind == "s3" || o.Recipients != nil
		o.Checkpoints = o.Checkpoints && (!sealed || o.Table == nil || !o.Table.Waits())
		inTurn := rng.IntN(3) == 0
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Logf("%s, %d partitions, %+v", kind, partitions, o)
			defer o.Spool.Close()
			pieces, want := makePieces(rng, size, func(done int) string {
				if partitions == 0 {
					return ""
				} else if inTurn {
					return fmt.Sprintf("k=%d/", done*partitions/size)
				}
				return fmt.Sprintf("k=%d/", min(rng.IntN(partitions), rng.IntN(partitions)))
			})
			p := newPlace(t, kind)
			writePieces(t, rng, p, o, pieces)
			files, _, _ := p.files(t, "lake/", codec.Identities{identity})
			checkRows(t, o, files, want)
			checkSizes(t, p, o, sealed && o.Checkpoints)
			p.wantTidy(t, "lake/")
		})
	}
}

func checkRows(t *testing.T, o WriterOptions, files [][2]string, want contents) {
	got, lastRecord := contents{}, map[string]string{}
	for _, f := range files {
		partition, text := f[0], f[1]
		if o.Table != nil {
			if !strings.HasPrefix(text, "head\n") || !strings.HasSuffix(text, "foot\n") {
				t.Fatalf("a file of %s is not whole", partition)
			}
			text = text[len("head\n") : len(text)-len("foot\n")]
		}
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		if strings.Fields(lines[0])[0] == lastRecord[partition] {
			t.Fatalf("record %s is parted in %s", lastRecord[partition], partition)
		}
		got[partition], lastRecord[partition] = got[partition]+text, strings.Fields(lines[len(lines)-1])[0]
	}
	if !got.equal(want) {
		t.Fatal("the rows differ")
	}
}

// checkSizes fails on a file that is too large, or unless small ones are allowed, too small.
func checkSizes(t *testing.T, p place, o WriterOptions, small bool) {
	m, _, err := catalog.ReadManifest(t.Context(), p.store(), p.root+"lake/")
	must(t, err)
	var files []catalog.File
	for _, list := range m.Lists {
		more, err := list.Read(t.Context(), p.store(), p.root+"lake/")
		must(t, err)
		files = append(files, more...)
	}
	for i, f := range files {
		last := i+1 == len(files) || catalog.PartitionOf(files[i+1].Name) != catalog.PartitionOf(f.Name)
		full := o.FileRecords > 0 && f.Records >= o.FileRecords || o.FileSize > 0 && f.Size >= o.FileSize/2
		if o.FileRecords > 0 && f.Records > o.FileRecords+5 || o.FileSize > 0 && f.Size > o.FileSize*5/4 || !full && !last && !small {
			t.Fatalf("%s has %d records in %d bytes", f.Name, f.Records, f.Size)
		}
	}
}

// On S3 few files can be open. Partitions that follow one another take turns, and spare the spool.
func TestIdlePartitionsGiveUpTheirFiles(t *testing.T) {
	const size, partitions = 3 * idleSize, 8
	rng, p := rand.New(rand.NewPCG(1, 1)), newPlace(t, "s3")
	pieces, want := makePieces(rng, size, func(done int) string { return fmt.Sprintf("k=%d/", done*partitions/size) })
	o := WriterOptions{Ending: ".txt", Spool: spool.New(spool.Options{Dir: t.TempDir()})}
	defer o.Spool.Close()
	writePieces(t, rng, p, o, pieces)
	files, _, _ := p.files(t, "lake/")
	checkRows(t, o, files, want)
	if len(files) != partitions || o.Spool.Written() > size/8 {
		t.Errorf("%d files, with %d bytes spooled", len(files), o.Spool.Written())
	}
}

func TestWriterRefusals(t *testing.T) {
	p := newPlace(t, "s3")
	stage := newStage(p.store(), p.root, "", Share{})
	o := WriterOptions{MaxPartitions: 2, Spool: spool.New(spool.Options{})}
	w, err := NewWriter(t.Context(), stage, o)
	must(t, err)
	var c Chunk
	for i := range 3 {
		c.Add([]byte("\n"), fmt.Appendf(nil, "k=%d/", i))
	}
	c.Pack(nil)
	wantError(t, w.Write(&c), "k=2/ would be partition 3")
	must(t, w.Close())

	local := newPlace(t, "local")
	d, err := Open(t.Context(), local.store(), local.root+"lake/", catalog.Options{Resume: true})
	must(t, err)
	if err := d.Check(t.Context(), &State{Open: []openFile{{Ticket: "gone"}}}); !errors.Is(err, errStale) {
		t.Errorf("got %v", err)
	}
	wantError(t, d.Check(t.Context(), &State{Base: "other"}), "another run has written")
	must(t, d.Suspend())
	local.wantTidy(t)
}
