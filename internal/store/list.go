package store

import (
	"context"
	"slices"
	"strings"
)

// List describes the files or objects directly in dir, in name order whatever the
// store's is, with names as from Join. A folder that does not exist is empty, as a prefix is.
func (s *Store) List(ctx context.Context, dir string) ([]Info, error) {
	var infos []Info
	for info, err := range s.Scan(ctx, strings.TrimSuffix(Join(dir, "x"), "x"), ScanOptions{}) {
		if err != nil {
			return nil, err
		}
		if !strings.HasSuffix(info.Name, "/") {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, byName)
	return infos, nil
}
