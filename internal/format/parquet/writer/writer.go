// Package writer encodes rows that package shred has taken apart as the row groups and the footer of a
// Parquet file. A file is [Magic], what one [Body] or several have written, and a [Footer].
//
// The file's structures and the RLE encoding come from parquet-go. Its writer is not used: it takes
// a row at a time on one goroutine, and its package costs every run time at start-up.
package writer

import (
	"context"
	"sync"

	"github.com/weir-streams/weir/internal/codec"
)

// Magic begins and ends a file.
const Magic = "PAR1"

// maxWorkers bounds the goroutines of a Crew, so that its memory does not grow with the cores. More
// would have little to do, since the pages of a column take turns at its dictionary.
const maxWorkers = 12

// A Crew owns the goroutines that encode pages, for any number of files. It must be closed.
type Crew struct {
	pages   codec.Compression
	workers int

	ctx     context.Context //nolint:containedctx // it ends when the Crew is closed
	stop    context.CancelFunc
	start   sync.Once
	running sync.WaitGroup
	// jobs are begun in the order in which they were sent, so one may wait for an earlier one.
	jobs chan func(*pageEncoder)
}

// NewCrew returns a Crew of up to so many goroutines. The Compression of pages must have been checked.
func NewCrew(pages codec.Compression, workers int) *Crew {
	c := &Crew{pages: pages, workers: min(workers, maxWorkers), jobs: make(chan func(*pageEncoder), 256)}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// Workers returns the number of its goroutines.
func (c *Crew) Workers() int { return c.workers }

// Close stops all encoding, and waits for it.
func (c *Crew) Close() {
	c.stop()
	c.start.Do(func() {})
	c.running.Wait()
}

// Go has one of the goroutines call job, which must not block. It returns what waits for that call.
func (c *Crew) Go(job func()) (wait func() error, err error) {
	done := make(chan struct{})
	return func() error { return c.wait(done) }, c.submit(func(*pageEncoder) { job(); close(done) })
}

func (c *Crew) submit(job func(*pageEncoder)) error {
	c.start.Do(func() {
		for range c.workers {
			c.running.Go(c.work)
		}
	})
	select {
	case c.jobs <- job:
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

func (c *Crew) work() {
	encoder := &pageEncoder{compression: c.pages}
	for {
		select {
		case job := <-c.jobs:
			job(encoder)
		case <-c.ctx.Done():
			return
		}
	}
}

// wait blocks until done is closed, or the Crew is.
func (c *Crew) wait(done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}
