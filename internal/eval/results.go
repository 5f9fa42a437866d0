package eval

import (
	"context"
	"slices"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/whole"
	"github.com/weir-streams/weir/stream"
)

// Results are what some records of one block gave. Most blocks give one Results.
type Results struct {
	Chunks   sink.Chunks
	Messages []byte // of debug, stderr and halt_error; they come after the chunks
	Records  int64  // that were read for them
	Bytes    int    // of the block's text, if they are its last

	State State // of the run, after them
	// AtBlockBoundary says that nothing past State.Position is in them, so a run can resume there.
	AtBlockBoundary bool

	printed   []*sink.Chunk // those of Chunks that programs print to, in the order of Stage.branches
	parts     []whole.Part  // of the branches that have a Plan, in the same order
	bad       []badRecord
	last      progress.Last
	carried   string // the main program's state after them, if saved is set
	saved     bool
	turn      chan struct{} // if not nil, is closed when all earlier Results have been delivered
	block     *format.Block // nil before the first
	endsBlock bool
	lines     int // then, the newlines in the block
}

// A badRecord is one that is to be diverted, with the state of its Results when it was met.
type badRecord struct {
	record  *format.BadRecord
	records int64
	marks   []mark // of each printed chunk
}

// A mark is a place in a chunk.
type mark struct {
	text   int
	values int64
}

// Idle reports whether the next Results may be long in coming.
func (r *Results) Idle() bool { return r.endsBlock && r.block.Idle() }

func (s *Stage) newResults() *Results {
	if r, ok := s.spare.Get().(*Results); ok {
		return r
	}
	r := &Results{Chunks: sink.Chunks{Tees: make([]sink.Chunk, len(s.options.Tees))}}
	for i := range r.Chunks.Tees {
		r.printed = append(r.printed, &r.Chunks.Tees[i])
	}
	r.printed = append(r.printed, &r.Chunks.Main)
	r.parts = make([]whole.Part, len(r.printed))
	return r
}

func (s *Stage) recycle(r *Results) {
	for _, chunk := range r.printed {
		s.empty(chunk)
	}
	s.empty(&r.Chunks.Rejects)
	for i := range r.parts {
		r.parts[i].Empty()
	}
	clear(r.bad)
	*r = Results{Chunks: r.Chunks, printed: r.printed, parts: r.parts, bad: r.bad[:0]}
	s.spare.Put(r)
}

func (s *Stage) empty(c *sink.Chunk) {
	c.Text, c.Values = c.Text[:0], 0
	if s.stretched(c.Text) {
		text := c.Text
		s.longTexts.Put(&text)
		*c = sink.Chunk{}
	}
}

func (s *Stage) stretched(text []byte) bool { return cap(text) > 4*s.options.ChunkSize }

// A packer packs the printed chunks of Results, on one goroutine.
type packer []sink.Packer

func (s *Stage) newPacker() (p packer) {
	compressors := sink.Compressors{}
	for _, b := range s.branches() {
		p = append(p, b.Encoding.NewPacker(compressors))
	}
	return p
}

func (p packer) pack(r *Results) error {
	for i, chunk := range r.printed {
		if err := p[i](chunk); err != nil {
			return err
		}
	}
	return nil
}

// pack packs results that one goroutine has printed, on every core if that pays.
func (s *Stage) pack(results stream.Stream[*Results]) stream.Stream[*Results] {
	if !slices.ContainsFunc(s.branches(), func(b Branch) bool { return b.Encoding.Costly() }) {
		packer := s.newPacker()
		return stream.Map(results, func(r *Results) (*Results, error) { return r, packer.pack(r) })
	}
	return stream.Ordered(results, s.options.Workers, func() func(context.Context, *Results, func(*Results) error) error {
		packer := s.newPacker()
		return func(_ context.Context, r *Results, emit func(*Results) error) error {
			return packer.before(emit)(r)
		}
	})
}

// before returns emit with packing before it.
func (p packer) before(emit func(*Results) error) func(*Results) error {
	return func(r *Results) error {
		if err := p.pack(r); err != nil {
			return err
		}
		return emit(r)
	}
}
