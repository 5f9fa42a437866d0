package lake

import (
	"encoding/json"
	"fmt"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
)

// tableFiles makes a *table.Table a Table.
type tableFiles struct{ table *table.Table }

func (t tableFiles) Waits() bool { return t.table.Waits() }

func (t tableFiles) NewFile(w *codec.Writer) (TableFile, error) { return t.table.NewFile(w) }

// newTablePacker observes rows before they are sorted by partition, so that columns come in order of
// first appearance.
func newTablePacker(t *table.Table) sink.Packer {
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

// CheckHeaders is for a reader that takes the first row of each CSV file for its header. It refuses a
// table none of whose rows was an object, since its files have none.
func CheckHeaders(m *catalog.Dataset) error {
	if m.Columns == nil {
		return nil
	}
	var columns shape.Shape
	if err := json.Unmarshal(m.Columns, &columns); err != nil {
		return err
	}
	if columns.Root.Types != 0 && columns.Root.Types&shape.Object == 0 {
		return catalog.Refusef("its files have no header, so reading would lose the first row of each; give --no-header")
	}
	return nil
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
