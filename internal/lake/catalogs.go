package lake

import (
	"context"
	"errors"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/store"
)

// This file chooses between the two catalogs. A folder with a Delta log is a table, and any other has a manifest.

func newCatalog(ctx context.Context, s *store.Store, name string, o catalog.Options) (catalog.Catalog, error) {
	if o.Delta {
		return delta.NewCatalog(s, name, o), nil
	}
	// A run that has not found a table at its start has chosen the layout of its files without it.
	if isTable, err := input.IsDeltaTable(ctx, s, name); err != nil {
		return nil, err
	} else if isTable {
		if _, err := delta.Peek(ctx, s, name); err != nil {
			return nil, err
		}
		return nil, fault.Usagef("%s has just become a Delta table; run this again", store.Display(name))
	}
	o.Decided = func(ctx context.Context, dir, id string, version int64) (bool, error) {
		return delta.Decided(ctx, s, dir, id, version)
	}
	return catalog.NewFolder(s, name, o), nil
}

// Peek blocks until it has read the last commit of the dataset called name, and changes nothing. It
// returns nil if the folder has no catalog yet.
func Peek(ctx context.Context, s *store.Store, name string) (catalog.Snapshot, error) {
	if isTable, err := input.IsDeltaTable(ctx, s, name); err != nil {
		return nil, err
	} else if isTable {
		return delta.Peek(ctx, s, name)
	}
	contents, err := catalog.Open(ctx, s, name)
	if errors.Is(err, catalog.ErrNone) || errors.Is(err, catalog.ErrUnfinished) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return contents.Snapshot(), nil
}

// catchUp moves a Delta table on to the rows that it has now, for a run that has read none of them yet.
func (d *Dataset) catchUp(ctx context.Context) error {
	table, isTable := d.catalog.(*delta.Catalog)
	if !isTable {
		return nil
	}
	base, err := table.CatchUp(ctx, d.base, d.positionKey)
	if err == nil {
		d.moveTo(base)
	}
	return err
}
