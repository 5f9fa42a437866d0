package catalog

import (
	"context"
	"sync"
)

// How many partitions a commit looks at, beside its own, to see whether they have been deleted. On
// S3 each takes a request.
const (
	sweepLocal  = 512
	sweepRemote = 32
)

// findExpired returns partitions whose folders are gone: any among those that get new files, since
// their folders are about to be back, and any among the next few of the others. It moves m.Swept on.
func (f *Folder) findExpired(ctx context.Context, m *Manifest, writing []string, whole bool) (map[string]bool, error) {
	expired := map[string]bool{}
	if m.Files == 0 || m.Keys == nil || whole {
		m.Swept = ""
		return expired, nil
	}
	if _, err := f.addGone(ctx, expired, writing); err != nil {
		return nil, err
	}
	most := sweepRemote
	if f.local() {
		most = sweepLocal
	}
	// Users delete partitions in stretches, so the sweep goes on for as long as it finds any.
	for {
		partitions, more, err := m.partitionsAfter(ctx, f.store, f.work, m.Swept)
		if err != nil {
			return nil, err
		}
		if len(partitions) > most {
			partitions, more = partitions[:most], true
		}
		found, err := f.addGone(ctx, expired, partitions)
		if err != nil || !more {
			m.Swept = ""
			return expired, err
		}
		m.Swept = partitions[len(partitions)-1]
		if !found {
			return expired, nil
		}
	}
}

// addGone adds to gone those of partitions whose folders are, and reports whether there were any.
func (f *Folder) addGone(ctx context.Context, gone map[string]bool, partitions []string) (found bool, _ error) {
	var mu sync.Mutex
	err := Each(ctx, partitions, func(partition string) error {
		isGone, err := Gone(ctx, f.store, f.work, partition)
		if isGone {
			mu.Lock()
			defer mu.Unlock()
			gone[partition], found = true, true
		}
		return err
	})
	return found, err
}
