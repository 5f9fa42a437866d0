package input

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// The bounds on reading ahead.
const (
	maxFetches    = 64       // requests at once
	maxFetchBytes = 24 << 20 // that they may bring
	maxFetched    = 4 << 20  // the largest remote file that is held whole
	maxUnsized    = 1 << 20  // the same, if it was not listed with a size
	maxLoaded     = 256 << 10

	maxDecoders = 8
	// maxTextBytes is for all decoders together.
	maxTextBytes = 24 << 20

	// Small files go to a decoder in groups, which must be worth a goroutine.
	groupFiles = 128
	groupBytes = 128 << 10
)

// A readAhead takes the files of a List and emits them in the same order, having done on other
// goroutines what needs no order. A file passes two queues: in the first a small remote one is
// fetched, and in the second a group of files is opened and decompressed.
//
// All of that is a head start and no more. When a large file's turn comes the work on it stops, and its
// reader does the rest. A failure is kept until then.
type readAhead struct {
	ctx    context.Context
	cancel context.CancelFunc
	emit   func(*File) error
	failed error // what emit returned

	fetches    []fetch
	fetchBytes int64
	smallURL   bool // the last URL that was emitted proved to be small

	gathered  []*File
	gathering int64 // their stored bytes
	groups    []*group
	decoders  int
	slabs     stream.Pool

	running sync.WaitGroup
}

type fetch struct {
	file  *File
	limit int64         // 0 if the file is only keeping its place
	done  chan struct{} // nil then
}

// A group is files that one goroutine opens and decompresses.
type group struct {
	files []*File
	text  textStore
	due   atomic.Bool // the turn of its one file has come
	done  chan struct{}
}

func newReadAhead(ctx context.Context, workers int, emit func(*File) error) *readAhead {
	a := &readAhead{emit: emit, decoders: min(max(workers, 1), maxDecoders), slabs: stream.Pool{Size: textSlabSize}}
	a.ctx, a.cancel = context.WithCancel(ctx)
	return a
}

// add takes the next file. It emits earlier ones when the queues are full.
func (a *readAhead) add(f *File) error {
	alone := f.Last && len(a.fetches)+len(a.gathered)+len(a.groups) == 0
	expectedSmall := a.smallURL && f.Size < 0 && store.KindOf(f.Request.Name) == store.HTTP
	if alone || !f.whole() || f.Size < 0 && !expectedSmall {
		// Such as a pipe or a live feed, which is not opened before its turn, nor anything during it.
		if err := a.drain(); err != nil {
			return err
		}
		return a.give(f)
	}
	next := fetch{file: f}
	if f.mayStartAtTail() {
		next.limit = TailSize
	} else if expectedSmall {
		next.limit = maxUnsized
	} else if f.Request.remote() && f.Size <= maxFetched {
		next.limit = max(f.Size, 1)
	}
	for len(a.fetches) == maxFetches || a.fetchBytes+next.limit > maxFetchBytes {
		if err := a.passFetched(); err != nil {
			return err
		}
	}
	if next.limit > 0 {
		next.done = make(chan struct{})
		a.running.Go(func() {
			defer close(next.done)
			f.fetch(a.ctx, next.limit)
		})
	}
	a.fetches, a.fetchBytes = append(a.fetches, next), a.fetchBytes+next.limit
	return nil
}

// passFetched moves the first file of the first queue on.
func (a *readAhead) passFetched() error {
	first := a.fetches[0]
	if first.done != nil {
		select {
		case <-first.done:
		default: // what has arrived is not kept waiting for it
			if err := a.drainGroups(); err != nil {
				return err
			}
			<-first.done
		}
	}
	size := first.file.Size
	if size < 0 || size > groupBytes {
		size = groupBytes
		if err := a.startGroup(); err != nil {
			return err
		}
	}
	a.fetches[0] = fetch{}
	a.fetches, a.fetchBytes = a.fetches[1:], a.fetchBytes-first.limit
	a.gathered, a.gathering = append(a.gathered, first.file), a.gathering+size
	if len(a.gathered) < groupFiles && a.gathering < groupBytes {
		return nil
	}
	return a.startGroup()
}

// startGroup hands the files that have gathered to a decoder.
func (a *readAhead) startGroup() error {
	if len(a.gathered) == 0 {
		return nil
	}
	g := &group{files: a.gathered, done: make(chan struct{})}
	g.text = textStore{pool: &a.slabs, room: maxTextBytes / (a.decoders + 1)}
	a.gathered, a.gathering, a.groups = nil, 0, append(a.groups, g)
	a.running.Go(func() {
		defer close(g.done)
		for _, f := range g.files {
			if a.ctx.Err() != nil || !f.prepare(a.ctx, &g.text, &g.due) {
				return
			}
		}
	})
	if len(a.groups) <= a.decoders {
		return nil
	}
	return a.emitGroup()
}

func (a *readAhead) emitGroup() error {
	g := a.groups[0]
	g.due.Store(len(g.files) == 1) // small files are soon done, and the reader would take longer over them
	<-g.done
	for i, f := range g.files {
		f.Followed = i < len(g.files)-1 || len(a.groups) > 1
		if err := a.give(f); err != nil {
			return err
		}
	}
	g.text.release()
	a.groups[0] = nil
	a.groups = a.groups[1:]
	return nil
}

func (a *readAhead) give(f *File) error {
	a.failed = a.emit(f)
	f.early.drop()
	if f.Request.Reader == nil && store.KindOf(f.Request.Name) == store.HTTP {
		a.smallURL = f.Taken() <= maxUnsized
	}
	return a.failed
}

func (a *readAhead) drainGroups() error {
	err := a.startGroup()
	for err == nil && len(a.groups) > 0 {
		err = a.emitGroup()
	}
	return err
}

// drain emits all files that have been added.
func (a *readAhead) drain() error {
	err := a.failed
	for err == nil && len(a.fetches) > 0 {
		err = a.passFetched()
	}
	if err != nil {
		return err
	}
	return a.drainGroups()
}

// abandon stops the work on the files that have not been emitted, and frees them.
func (a *readAhead) abandon() {
	a.cancel()
	a.running.Wait()
	left := a.gathered
	for _, waiting := range a.fetches {
		left = append(left, waiting.file)
	}
	for _, g := range a.groups {
		left = append(left, g.files...)
	}
	for _, f := range left {
		f.early.drop()
	}
}
