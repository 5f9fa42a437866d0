package delta

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// A liveFile is a data file of a Snapshot.
type liveFile struct {
	*fileAction
	partition *partition
}

// inReadingOrder orders files by partition, and within one as they were added. A file that weir's
// compaction writes has the time of the first file that went into it, and so takes that one's place.
func inReadingOrder(a, b liveFile) int {
	return cmp.Or(strings.Compare(a.partition.folders, b.partition.folders),
		cmp.Compare(a.ModificationTime, b.ModificationTime), strings.Compare(a.Path, b.Path))
}

// liveFiles returns the files that keep chooses, in reading order.
func (s *Snapshot) liveFiles(ctx context.Context, stats bool, keep func(liveFile) bool) (files []liveFile, err error) {
	partitions := s.schema.newPartitions()
	err = s.eachLive(ctx, checkpointQuery{stats: stats}, func(f *fileAction) error {
		p, err := partitions.of(f)
		if err == nil && keep(liveFile{f, p}) {
			files = append(files, liveFile{f, p})
		}
		return err
	})
	slices.SortFunc(files, inReadingOrder)
	return files, err
}

// viewOf returns what the reader of a file must know.
func (s *Snapshot) viewOf(f liveFile) (view.View, error) {
	deletions, err := s.table.deletions(f.DeletionVector)
	return view.View{Fields: f.partition.fields, Schema: s.schema.view, Deletions: deletions}, err
}

func (s *Snapshot) listed(f liveFile) (input.Listed, error) {
	name, _, err := s.table.locate(f.Path)
	if err != nil {
		return input.Listed{}, err
	}
	v, err := s.viewOf(f)
	return input.Listed{Info: store.Info{Name: name, Size: f.Size}, View: v}, err
}

// Inputs gives the files that a query asks for, in the order in which they are read.
func (s *Snapshot) Inputs(q input.TableQuery) stream.Stream[input.Listed] {
	return func(ctx context.Context, emit func(input.Listed) error) error {
		sieve := s.schema.newSieve(q.Filter)
		files, err := s.liveFiles(ctx, sieve.usesStats, func(f liveFile) bool {
			if q.Takes != nil && !q.Takes(unescapePath(f.Path)) {
				return false
			}
			admitted := sieve.admits(f.fileAction, f.partition)
			if !admitted {
				q.Skipped()
			}
			return admitted
		})
		if err != nil {
			return err
		}
		listed := stream.Map(stream.Of(files...), s.listed)
		if q.Versions {
			listed = stream.ParallelMap(listed, requestsAtOnce, func(ctx context.Context, f input.Listed) (_ input.Listed, err error) {
				f.Info, err = s.table.store.Stat(ctx, f.Name)
				return f, err
			})
		}
		return listed(ctx, emit)
	}
}

// Reader returns the way in which package input reads tables as they were at a moment.
func Reader(s *store.Store, at Moment) input.TableReader {
	return func(dir string, q input.TableQuery) stream.Stream[input.Listed] {
		return func(ctx context.Context, emit func(input.Listed) error) error {
			snapshot, err := NewTable(s, dir).At(ctx, at)
			if err != nil {
				return err
			}
			return snapshot.Inputs(q)(ctx, emit)
		}
	}
}
