package describe

import (
	"context"
	"sync"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
)

// NewSink returns an output that counts the results it is given, on every core, and at their end
// writes a report of them to another: that of [Lines], [Table] or [Schema].
func NewSink(to sink.Destination, report func(*shape.Shape) []byte) sink.Destination {
	return &reporter{Destination: to, report: report}
}

// A reporter leaves to the other output all that it does not change.
type reporter struct {
	sink.Destination
	sink.Txn // of the other output
	report   func(*shape.Shape) []byte
	seen     shape.Shape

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

func (s *reporter) Begin() (_ sink.Txn, err error) {
	s.Txn, err = s.Destination.Begin()
	return s, err
}

func (s *reporter) Write(c *sink.Chunk) error {
	changes, _ := c.Detail.(*shape.Shape)
	s.seen.Merge(changes)
	return nil
}

func (s *reporter) Prepare(at progress.Position) (progress.Output, error) {
	for _, observer := range s.observers {
		s.seen.AddTallies(observer)
	}
	report := sink.Chunk{Text: s.report(&s.seen)}
	if err := s.Destination.NewPacker(sink.Compressors{})(&report); err != nil {
		return progress.Output{}, err
	}
	if err := s.Txn.Write(&report); err != nil {
		return progress.Output{}, err
	}
	return s.Txn.Prepare(at)
}
