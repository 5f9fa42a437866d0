package whole

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/weir-streams/weir/internal/spool"
)

// A partial state is what a State has gathered from one piece of the input, stored so that other
// machines can merge it with those of the other pieces. It is a file and an [Index].
//
// The file has a section for each table at the top, with its rows in the order of their keys. The row
// of a group is followed by those of the tables in that group, so a range of keys is one stretch of
// bytes. Each row is the number of its table, as a varint, and then as [spool.AppendRow] makes it.
// Rows come in blocks: the length and the CRC-32C of a zstd frame, in four bytes each, and the frame.

// PartialVersion must rise with any change to that, or to the bytes of keys, states and packed values.
const PartialVersion = 1

const (
	blockSize   = 256 << 10
	blockHeader = 8

	// These bound an Index. Keys that agree in all of a mark's bytes fall in one range.
	mostMarks   = 2048
	longestMark = 128
)

// An Index says where the keys are in the file of a partial state. Its fields are a stored format.
type Index struct {
	Version  int       `json:"version"`
	Layout   string    `json:"layout"`
	Size     int64     `json:"size"` // of the file
	Sections []Section `json:"sections"`
}

// A Section is the rows of a table that has any.
type Section struct {
	Table int    `json:"table"`
	Marks []Mark `json:"marks"`
	End   int64  `json:"end"`
}

// A Mark is a block that begins with a row of its section's own table.
type Mark struct {
	Key    []byte `json:"key"` // the start of that row's
	Offset int64  `json:"offset"`
	Weight int64  `json:"weight"` // the bytes of all rows up to the next mark
}

// The reasons why a partial state cannot be loaded.
var (
	ErrLaterVersion = errors.New("a later release has written it")
	ErrOtherLayout  = errors.New("another release has written it, which divides the program into other steps")
	ErrDamaged      = errors.New("it is damaged")
)

// CheckIndex refuses a partial state that p cannot load.
func (p *Plan) CheckIndex(index *Index) error {
	switch {
	case index.Version > PartialVersion:
		return ErrLaterVersion
	case index.Version < PartialVersion || index.Layout != p.Layout():
		return ErrOtherLayout
	}
	return nil
}

// Layout stands for what the rows of each table mean, which another planner may choose otherwise.
func (p *Plan) Layout() string {
	digest := sha256.New()
	if p.first != nil {
		fmt.Fprintln(digest, sketch(p.first))
	}
	describeFlow(digest, p.sources[0].top.elements)
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

func describeFlow(w io.Writer, f *flow) {
	for _, u := range f.uses {
		if u.fold != nil {
			fmt.Fprintln(w, sketch(u.fold.update))
		}
		fmt.Fprintln(w, u.kind, by(u), u.reversed, u.keep, u.place, u.table, u.wanted)
		if u.group != nil {
			describeFlow(w, u.group.elements)
		}
	}
	for _, branch := range f.branches {
		fmt.Fprintln(w, sketch(branch.filter))
		describeFlow(w, branch)
	}
	fmt.Fprintln(w)
}

// Save takes the place of Finish. It writes the partial state to w, with a mark for about every
// spacing bytes of rows, or with fewer if they would be too many.
func (s *State) Save(ctx context.Context, w io.Writer, spacing int64) (*Index, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(blockSize), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	if err := s.stores[0].settle(); err != nil {
		return nil, err
	}
	out := &partialWriter{to: w, encoder: encoder, index: Index{Version: PartialVersion, Layout: s.plan.Layout()}}
	for _, t := range s.stores[0].tables {
		if !t.use.atTop() {
			continue
		}
		out.spacing = max(spacing, 1)
		if err := s.saveSection(ctx, out, t); err != nil {
			return nil, err
		}
	}
	return &out.index, nil
}

func (s *State) saveSection(ctx context.Context, out *partialWriter, t *table) error {
	top, err := s.readTable(ctx, t)
	if err != nil {
		return err
	}
	var inner []*tableReader
	for _, u := range t.use.innerTables() {
		r, err := s.readTable(ctx, s.stores[0].tables[u.table])
		if err != nil {
			return err
		}
		inner = append(inner, r)
	}
	for ; top.more; top.advance() {
		key, row := top.row()
		if err := out.markIfDue(key); err != nil {
			return err
		}
		if err := out.add(t.use, key, row); err != nil {
			return err
		}
		for _, r := range inner {
			if err := r.copyGroup(out, key); err != nil {
				return err
			}
		}
	}
	if err := top.err(); err != nil {
		return err
	}
	return out.endSection(t.use)
}

// innerTables returns the tables in the groups of u, at any depth, unless u stands for all elements.
func (u *use) innerTables() (inner []*use) {
	if u.group == nil || u.flow == nil {
		return nil
	}
	for _, t := range u.group.tables {
		inner = append(append(inner, t), t.innerTables()...)
	}
	return inner
}

// A tableReader stands at a row of a table, and gives it as it is to be saved.
type tableReader struct {
	table *table
	rows  spool.Cursor
	more  bool

	merger           merger
	piece            []byte // follows the keys of a list at the top, so that ranges can part equal ones
	key, states, sum []byte // scratch
}

func (s *State) readTable(ctx context.Context, t *table) (_ *tableReader, err error) {
	r := &tableReader{table: t, merger: s.newMerger(), piece: appendOrdinal(nil, uint64(s.options.Piece))}
	if t.listed {
		r.rows = watch(ctx, &listCursor{list: &t.list}, t.list.count, s.options.Monitor)
	} else {
		r.rows, err = t.rows(ctx, s.options.Monitor)
	}
	if err != nil {
		return nil, err
	}
	r.advance()
	return r, nil
}

func (r *tableReader) advance() { r.more = r.rows.Next() }

func (r *tableReader) err() error { return cmp.Or(r.rows.Err(), r.merger.err) }

func (r *tableReader) row() (key, row []byte) {
	key, row = r.rows.Row()
	switch u := r.table.use; {
	case u.group != nil:
		row = r.addedUp(row)
	case u.atTop():
		r.key = append(append(r.key[:0], key...), r.piece...)
		key = r.key
	}
	return key, row
}

// addedUp returns states with no number left waiting in a sum. How many wait depends on the budget,
// and the total must not. Candidates get back the payloads that are in the spool.
func (r *tableReader) addedUp(states []byte) []byte {
	r.states = r.states[:0]
	for _, u := range r.table.use.group.reducers {
		var state []byte
		state, states = cutState(states)
		if u.kind == reduceSum {
			r.sum = r.merger.merge(u, r.sum[:0], state, true)
			state = r.sum
		} else if u.kind == reduceFold && u.fold.adds && r.merger.laterPiece && len(state) > 0 {
			r.sum = r.merger.addAhead(append(r.sum[:0], state...))
			state = r.sum
		} else if u.kind == reduceLeast && u.keep > 1 {
			r.sum = r.merger.appendWhole(r.sum[:0], state, u.keep)
			state = r.sum
		}
		r.states = appendState(r.states, state)
	}
	return r.states
}

// copyGroup writes the next rows, as far as their keys begin with that of a group.
func (r *tableReader) copyGroup(out *partialWriter, group []byte) error {
	for ; r.more; r.advance() {
		if key, _ := r.rows.Row(); !bytes.HasPrefix(key, group) {
			return nil
		}
		key, row := r.row()
		if err := out.add(r.table.use, key, row); err != nil {
			return err
		}
	}
	return r.err()
}

// A listCursor gives the payloads of a list as rows with no key.
type listCursor struct {
	list    *list
	next    int64
	payload []byte
	err     error
}

func (c *listCursor) Next() bool {
	if c.next == c.list.count {
		return false
	}
	c.payload, c.err = c.list.at(c.next)
	c.next++
	return c.err == nil
}

func (c *listCursor) Row() (key, payload []byte) { return nil, c.payload }

func (c *listCursor) Err() error { return c.err }

// A partialWriter puts rows into blocks, and keeps the Index.
type partialWriter struct {
	to      io.Writer
	encoder *zstd.Encoder
	index   Index

	marks       []Mark // of the present section
	spacing     int64
	rows, block []byte
}

func checksum(frame []byte) uint32 { return crc32.Checksum(frame, crc32.MakeTable(crc32.Castagnoli)) }

func markOf(key []byte) []byte { return key[:min(len(key), longestMark)] }

// markIfDue is called before each row of the section's own table.
func (w *partialWriter) markIfDue(key []byte) error {
	if len(w.marks) > 0 && w.marks[len(w.marks)-1].Weight < w.spacing {
		return nil
	}
	if len(w.marks) == mostMarks {
		for i := range mostMarks / 2 {
			first, second := w.marks[2*i], w.marks[2*i+1]
			w.marks[i] = Mark{first.Key, first.Offset, first.Weight + second.Weight}
		}
		w.marks, w.spacing = w.marks[:mostMarks/2], 2*w.spacing
	}
	err := w.flush()
	w.marks = append(w.marks, Mark{Key: bytes.Clone(markOf(key)), Offset: w.index.Size})
	return err
}

func (w *partialWriter) add(u *use, key, row []byte) error {
	before := len(w.rows)
	w.rows = spool.AppendRow(binary.AppendUvarint(w.rows, uint64(u.table)), key, row)
	w.marks[len(w.marks)-1].Weight += int64(len(w.rows) - before)
	if len(w.rows) < blockSize {
		return nil
	}
	return w.flush()
}

func (w *partialWriter) flush() error {
	if len(w.rows) == 0 {
		return nil
	}
	w.block = w.encoder.EncodeAll(w.rows, append(w.block[:0], make([]byte, blockHeader)...))
	frame := w.block[blockHeader:]
	binary.LittleEndian.PutUint32(w.block, uint32(len(frame)))
	binary.LittleEndian.PutUint32(w.block[4:], checksum(frame))
	w.rows = w.rows[:0]
	w.index.Size += int64(len(w.block))
	_, err := w.to.Write(w.block)
	return err
}

func (w *partialWriter) endSection(u *use) error {
	err := w.flush()
	if len(w.marks) > 0 {
		w.index.Sections = append(w.index.Sections, Section{Table: u.table, Marks: w.marks, End: w.index.Size})
	}
	w.marks = nil
	return err
}
