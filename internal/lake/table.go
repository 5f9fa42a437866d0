package lake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// tableFiles makes a table.Table a Table.
type tableFiles struct {
	table   table.Table
	settled bool // no row will add to its columns
}

func (t tableFiles) Waits() bool { return !t.settled && t.table.Waits() }

func (t tableFiles) NewFile(w *codec.Writer) (TableFile, error) { return t.table.NewFile(w) }

// newTablePacker observes rows before they are sorted by partition, so that columns come in order of
// first appearance.
func newTablePacker(t table.Table) sink.Packer {
	observer := t.NewObserver()
	var inOrder []byte
	return func(c *sink.Chunk) (err error) {
		p := unframe(c)
		inOrder = inOrder[:0]
		if t.Waits() {
			for _, row := range p.chunk.added {
				inOrder = append(inOrder, row.text...)
			}
		}
		p.columns, err = observer.Observe(inOrder)
		p.chunk.Pack(nil)
		return err
	}
}

// columns returns those of the Sink's table as they are stored, or nil if it has no table.
func (s *Sink) columns() (json.RawMessage, error) {
	if s.options.Table == nil {
		return nil, nil
	}
	return json.Marshal(s.options.Table.Columns())
}

// readColumns returns nil if none are stored.
func readColumns(stored json.RawMessage) (columns *shape.Shape, _ error) {
	if stored == nil {
		return nil, nil //nolint:nilnil // see above
	}
	if err := json.Unmarshal(stored, &columns); err != nil {
		return nil, fmt.Errorf("the columns of its earlier rows: %w", err)
	}
	return columns, nil
}

// startColumns gives the Sink's table, if it has one, the columns of the files that stay, and those of
// the rows that a survey has found or a checkpoint counts on.
func (s *Sink) startColumns(stage *Stage, checkpoint *savedSink) error {
	t, earlier := s.options.Table, stage.surveyed
	if t == nil {
		return nil
	}
	if checkpoint != nil {
		earlier = checkpoint.Columns
	}
	stored, storedErr := readColumns(stage.columns)
	seen, seenErr := readColumns(earlier)
	if err := cmp.Or(storedErr, seenErr); err != nil {
		return err
	}
	rules := table.Rules{Name: store.Display(s.options.Name)}
	if d := s.dataset; d != nil {
		base := d.base
		rules.AddsFreely, rules.Rewrite = d.state.Shared, sync.OnceValue(func() bool { return s.mayRewrite(base) })
	}
	if err := cmp.Or(t.Keep(stored, rules), t.Add(seen)); err != nil {
		return catalog.Refusef("%s: %v", rules.Name, err)
	}
	if s.options.Table != nil {
		s.columnNames = map[string]bool{}
		for _, column := range s.options.Table.Columns().Root.Fields {
			s.columnNames[column.Key] = true
		}
	}
	return nil
}

// maxRewrite is the most bytes of older files that a commit writes again so that its own can have other columns.
const maxRewrite = 1 << 30

// mayRewrite reports whether the files of base that the commit leaves may be written again.
func (s *Sink) mayRewrite(base catalog.Snapshot) bool {
	dropped := map[string]bool{}
	for _, c := range s.chosen {
		dropped[c.file.Name] = c.count() == c.file.Records
	}
	var size int64
	err := base.Files(nil)(s.ctx, func(f catalog.File) error {
		if !dropped[f.Name] {
			size += f.Size
		}
		return nil
	})
	readable := !base.State().Layout.Encrypted || len(s.options.Identities) > 0
	return err == nil && (size == 0 || size <= maxRewrite && readable && base.Permits(true) == nil)
}

// outgrown reports whether the files that stay must be written again, with the columns of the new ones.
func (s *Sink) outgrown() bool { return s.options.Table != nil && s.options.Table.Outgrows() }

// hasHeader reports whether CSV files with these stored columns have one. They do if a row was an object.
func hasHeader(stored json.RawMessage) bool {
	var columns shape.Shape
	return json.Unmarshal(stored, &columns) != nil || columns.Root.Types == 0 || columns.Root.Types&shape.Object != 0
}

// CheckHeaders is for a reader that takes the first row of each CSV file for its header. It refuses a
// table whose files have none.
func CheckHeaders(m *catalog.Dataset) error {
	if !hasHeader(m.Columns) {
		return option.Errorf("its files have no header, so reading would lose the first row of each; give %v", option.NoHeader)
	}
	return nil
}

// warnOfTable tells the user what they should know of the files of the Sink's table, if it has one.
func (s *Sink) warnOfTable() {
	o := &s.options
	if o.Table == nil {
		return
	}
	notes, types := o.Table.Notes(), o.Table.Columns().Root.Types
	if o.Table.Waits() && types&(shape.Scalar|shape.Array) != 0 && !s.notedRows {
		s.notedRows = true
		note := "its rows are not objects, so its files have no header; read them with --no-header"
		if types&shape.Object != 0 {
			note = "some of its rows were not objects, and may not fit the header"
		}
		notes = append(notes, note)
	}
	for _, note := range notes {
		o.Warn(store.Display(o.Name) + ": " + note)
	}
}
