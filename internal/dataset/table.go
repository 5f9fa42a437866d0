package dataset

import (
	"encoding/json"
	"fmt"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/output"
	"github.com/weir-streams/weir/internal/shape"
)

// tableFiles makes a *table.Table a Table.
type tableFiles struct{ table *table.Table }

func (t tableFiles) Waits() bool { return t.table.Waits() }

func (t tableFiles) NewFile(w *codec.Writer) (TableFile, error) { return t.table.NewFile(w) }

// newTablePacker observes rows before they are sorted by partition, so that columns come in order of
// first appearance.
func newTablePacker(t *table.Table) output.Packer {
	observer := t.NewObserver()
	var inOrder []byte
	return func(c *output.Chunk) (err error) {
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

// addColumns gives the Sink's table, if it has one, the columns that were stored, if any were.
func (s *Sink) addColumns(stored json.RawMessage) error {
	if s.options.Table == nil || stored == nil {
		return nil
	}
	var columns shape.Shape
	if err := json.Unmarshal(stored, &columns); err != nil {
		return fmt.Errorf("the columns of its earlier rows: %w", err)
	}
	return s.options.Table.Add(&columns)
}

// lacksHeader reports whether stored columns are those of rows none of which was an object.
func lacksHeader(stored json.RawMessage) bool {
	var columns shape.Shape
	return json.Unmarshal(stored, &columns) == nil && columns.Root.Types != 0 && columns.Root.Types&shape.Object == 0
}

// notes returns what the user should hear of the files of the Sink's table.
func (s *Sink) notes() []string {
	notes, types := s.options.Table.Notes(), s.options.Table.Columns().Root.Types
	if !s.options.Table.Waits() || types&(shape.Scalar|shape.Array) == 0 || s.notedRows {
		return notes
	}
	s.notedRows = true
	if types&shape.Object != 0 {
		return append(notes, "some of its rows were not objects, and may not fit the header")
	}
	return append(notes, "its rows are not objects, so its files have no header; read them with --no-header")
}
