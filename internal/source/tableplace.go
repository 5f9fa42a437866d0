package source

import (
	"context"
	"encoding/json"

	"github.com/weir-streams/weir/internal/delta"
)

// A tablePlace is the Place of a Table. Its fields are a stored format.
type tablePlace struct {
	Format int    `json:"delta"` // 1
	Table  string `json:"table"`
	// Version is the last whose rows have all been read, or -1. Of the files that the versions after it
	// add, up to Until, so many have been read too.
	Version int64 `json:"version"`
	Until   int64 `json:"until"`
	Files   int   `json:"files,omitempty"`
}

// IsPlaceIn reports whether a Place is one that a Table has reached in this table, under whatever name.
func IsPlaceIn(ctx context.Context, table *delta.Table, place []byte) (bool, error) {
	var p tablePlace
	_ = json.Unmarshal(place, &p) // the place of another source names no table
	if p.Table == "" {
		return false, nil
	}
	latest, err := table.Latest(ctx)
	return err == nil && latest.TableID() == p.Table, err
}
