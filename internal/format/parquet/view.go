package parquet

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/view"
)

// applyView returns the rows of a file as its folder or table presents them. It leaves root as it is.
func applyView(root *vector.Node, v view.View) (*vector.Node, error) {
	seen := *root
	seen.Children = slices.Clip(seen.Children)
	for _, f := range v.Fields {
		if seen.Child(f.Name) != nil {
			continue
		}
		constant, err := value.Parse([]byte(f.JSON))
		if err != nil {
			return nil, err
		}
		seen.Children = append(seen.Children, &vector.Node{Kind: vector.Constant, Name: f.Name, Path: f.Name, Value: constant})
	}
	return &seen, nil
}
