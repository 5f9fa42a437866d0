package job

import (
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/sink"
)

const (
	// plainBlock lets a block and its output stay in a core's second-level cache.
	plainBlock = 256 << 10
	// indexedBlock is for blocks that wait with their tape, which is about twice their size.
	indexedBlock = 128 << 10
	// packedBlock gives chunks long enough to compress well, from a program that keeps a quarter.
	packedBlock = 1 << 20
	// readAhead bounds the input between the reader and the outputs, up to about 250 workers.
	readAhead = 32 << 20
	// columnsAhead takes its place for Parquet outputs, whose results wait as columns, with room to spare in each.
	columnsAhead = 6 << 20
	// paceSteps is into how many steps a second a rate is divided.
	paceSteps = 50
)

// sizes say in what portions a run works. Results do not depend on them.
type sizes struct {
	workers           int
	block, chunk      int // bytes
	flushEveryRecords int64
}

func (j *Job) chooseSizes(block int, outputs *sink.Set) sizes {
	d := &j.Definition
	s := sizes{workers: d.workers(), block: block}
	if s.block <= 0 {
		ahead := readAhead
		if j.writesParquet() {
			ahead = columnsAhead
		}
		s.block = min(j.idealBlock(outputs), max(ahead/(2*s.workers+format.QueuedBlocks+8), 64<<10))
	}
	s.chunk = s.block + s.block/4
	if d.Rate.Bytes > 0 {
		s.block = int(min(float64(s.block), 1+d.Rate.Bytes/paceSteps))
	}
	if d.Rate.Records > 0 {
		// Progress and checkpoints move a block at a time, so one should last well under a second.
		const shortRecord = 4
		s.block = int(min(float64(s.block), 1+d.Rate.Records*shortRecord))
		s.flushEveryRecords = int64(min(1<<40, max(1, d.Rate.Records/paceSteps)))
	}
	return s
}

func (j *Job) idealBlock(outputs *sink.Set) int {
	packs := outputs.Main.Costly()
	for _, tee := range outputs.Tees {
		packs = packs || tee.Costly()
	}
	switch {
	case packs && (j.sequential() || len(j.tees) > 0): // more waits with each block
		return packedBlock / 2
	case packs:
		return packedBlock
	case j.sequential():
		return indexedBlock
	}
	return plainBlock
}
