package lake

import (
	"encoding/json"
	"fmt"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/shape"
)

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

// hasHeader reports whether CSV files with these stored columns have one. They do if a row was an object.
func hasHeader(stored json.RawMessage) bool {
	var columns shape.Shape
	return json.Unmarshal(stored, &columns) != nil || columns.Root.Types == 0 || columns.Root.Types&shape.Object != 0
}

// CheckHeaders is for a reader that takes the first row of each CSV file for its header. It refuses a
// table whose files have none.
func CheckHeaders(m *catalog.Manifest) error {
	if !hasHeader(m.Columns) {
		return option.Errorf("its files have no header, so reading would lose the first row of each; give %v", option.NoHeader)
	}
	return nil
}

// storedColumns returns those of t as they are stored, or nil if there is no table.
func storedColumns(t table.Table) (json.RawMessage, error) {
	if t == nil {
		return nil, nil
	}
	return json.Marshal(t.Columns())
}

// noteOnRows returns what the user should hear if some rows of a table are not objects, or "".
func noteOnRows(t table.Table) string {
	switch types := t.Columns().Root.Types; {
	case !t.Waits() || types&(shape.Scalar|shape.Array) == 0:
		return ""
	case types&shape.Object != 0:
		return "some of its rows were not objects, and may not fit the header"
	}
	return "its rows are not objects, so its files have no header; read them with " + option.NoHeader.Flag
}
