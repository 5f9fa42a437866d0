package describe

import (
	"context"
	"sync"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
)

// NewSink returns an output that counts the results it is given, on every core, and at their end
// writes a report of them to another: that of [Lines], [Table] or [Schema].
func NewSink(to sink.Sink, report func(*shape.Shape) []byte) sink.Sink {
	return &reporter{Sink: to, report: report}
}

// A reporter leaves to the other output all that it does not change.
type reporter struct {
	sink.Sink
	report func(*shape.Shape) []byte
	seen   shape.Shape

	mu        sync.Mutex
	observers []*shape.Observer // one for each worker
}

func (s *reporter) NewEncoder(context.Context) format.Encoder { return new(format.Printer) }

func (s *reporter) NewPacker(sink.Compressors) sink.Packer {
	var results table.Scanner
	observer := new(shape.Observer)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observers = append(s.observers, observer)
	return func(c *sink.Chunk) error {
		err := results.Each(c.Text, func(b *scan.Batch) error {
			observer.Observe(b)
			observer.Count(b)
			return nil
		})
		c.Detail = observer.Changes()
		return err
	}
}

func (s *reporter) Write(c *sink.Chunk) error {
	changes, _ := c.Detail.(*shape.Shape)
	s.seen.Merge(changes)
	return nil
}

func (s *reporter) Finish() error {
	for _, observer := range s.observers {
		s.seen.AddTallies(observer)
	}
	report := sink.Chunk{Text: s.report(&s.seen)}
	if err := s.Sink.NewPacker(sink.Compressors{})(&report); err != nil {
		return err
	}
	if err := s.Sink.Write(&report); err != nil {
		return err
	}
	return s.Sink.Finish()
}
