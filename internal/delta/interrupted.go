package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// This file finds out whether the commit of a run that died has taken effect.

// A marker is the file by which a run has said that it is about to create a version.
type marker struct {
	file    string
	version int64
}

// mark replaces the proposal's marker by one for the version that it tries next.
func (p *proposal) mark(ctx context.Context, version int64) error {
	if p.change.Run == "" {
		return nil
	}
	former := p.marker
	p.marker = p.table.own(fmt.Sprintf("%s%s-%d-%s-%s", markerPrefix, p.writer, version, p.change.ID, p.change.Run))
	if former == p.marker {
		return nil
	}
	if err := p.table.removeAll(ctx, []string{former}); err != nil {
		return err
	}
	return p.table.store.Put(ctx, p.marker, nil)
}

// findInterrupted looks in the log for the commits whose markers dead runs have left.
func (c *Catalog) findInterrupted(ctx context.Context, s *Snapshot) error {
	c.interrupted = map[string]marker{}
	files, err := c.ownFiles(ctx, markerPrefix)
	if err != nil {
		return err
	}
	for _, file := range files {
		words := strings.SplitN(strings.TrimPrefix(file, markerPrefix), "-", 4)
		if len(words) < 4 || c.lives(words[0]) {
			continue
		}
		version, _ := strconv.ParseInt(words[1], 10, 64)
		if version > s.version {
			continue // it can be judged once there is such a version
		}
		switch made, err := c.table.readCommit(ctx, version); {
		case err == nil && strings.EqualFold(made.info.TxnID, words[2]):
			c.interrupted[words[3]] = marker{file, version}
		case err == nil || errors.Is(err, fs.ErrNotExist):
			_ = c.table.removeAll(ctx, []string{c.table.own(file)}) // it is of no use, and does no harm
		default:
			return c.failure(err)
		}
	}
	return nil
}

// Interrupted implements catalog.Catalog.
func (c *Catalog) Interrupted() map[string]int64 {
	versions := map[string]int64{}
	for run, m := range c.interrupted {
		versions[run] = m.version
	}
	return versions
}

// Forget implements catalog.Catalog.
func (c *Catalog) Forget(ctx context.Context, run string) error {
	m, found := c.interrupted[run]
	if !found {
		return nil
	}
	delete(c.interrupted, run)
	return c.table.store.Remove(ctx, c.table.own(m.file))
}

// Decided reports whether the table in dir had the commit id, at this version or later. It is what
// catalog.Options.Decided asks.
func Decided(ctx context.Context, s *store.Store, dir, id string, version int64) (bool, error) {
	t := NewTable(s, dir)
	l, err := t.list(ctx, max(version, 0))
	if err != nil {
		return false, err
	}
	err = stream.ParallelMap(stream.Of(l.commits...), requestsAtOnce, t.readCommit)(ctx, func(c *commit) error {
		if strings.EqualFold(c.info.TxnID, id) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}
