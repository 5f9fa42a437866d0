package eval

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/progress"
)

// This file has the steps by which an evaluator fills one Results after another.

// begin makes b the block whose results are gathered.
func (e *evaluator) begin(b *format.Block) {
	e.block = b
	for _, branch := range e.extracting {
		branch.extractor.Begin(b.Serial())
	}
	if e.results == nil {
		e.startResults()
	}
	for _, branch := range e.running {
		if b.Long() && len(branch.text) == 0 && !e.stage.stretched(branch.text) {
			if text, ok := e.stage.longTexts.Get().(*[]byte); ok {
				branch.text = *text
			}
		}
		if cap(branch.text) == 0 {
			// Room for the usual case at once; pages that are never written cost nothing.
			size := min(b.Size, 2*e.options.ChunkSize)
			branch.text = make([]byte, 0, min(size+size/4, e.options.ChunkSize)+size/16)
		}
	}
}

func (e *evaluator) startResults() {
	e.results, e.badBytes = e.stage.newResults(), 0
	for i, b := range e.branches {
		b.text, b.values = e.results.printed[i].Text, 0
		if b.once && cap(b.text) == 0 { // no block tells how long its results are, so the last ones do
			if text, ok := e.stage.longTexts.Get().(*[]byte); ok {
				b.text = *text
			}
		}
		if gatherer, ok := b.encoder.(format.Gatherer); ok {
			gatherer.BeginChunk()
		}
	}
}

// send hands on what has been gathered.
func (e *evaluator) send() error {
	r := e.results
	for i, b := range e.branches {
		r.printed[i].Text, r.printed[i].Values = b.text, b.values
		if gatherer, ok := b.encoder.(format.Gatherer); ok {
			r.printed[i].Detail = gatherer.EndChunk(b.text, r.printed[i].Detail)
		}
		b.text = nil
		if b.extractor != nil {
			b.extractor.Take(&r.parts[i])
		}
	}
	switch {
	case e.main.values > 0 && e.main.truthy:
		r.last = progress.LastTruthy
	case e.main.values > 0:
		r.last = progress.LastFalsy
	}
	r.block, e.results = e.block, nil
	return e.handOn(r)
}

func (e *evaluator) handOn(r *Results) error {
	if e.stopped == nil {
		e.stopped = e.emit(r)
	}
	return e.stopped
}

// flush is send in the middle of a block.
func (e *evaluator) flush() error {
	err := e.send()
	e.startResults()
	return err
}

// endBlock sends the last results of a block that has the given newlines.
func (e *evaluator) endBlock(lines int) error {
	e.results.endsBlock, e.results.lines = true, lines
	return e.send()
}

// fail sends what came before err, and returns the error that ends the stream.
func (e *evaluator) fail(err error) error {
	if halt, ok := errors.AsType[*jq.Halt](err); ok {
		e.results.Messages = bytes.Clone(halt.Message)
	}
	return cmp.Or(e.send(), err)
}

// takeTurns lets the encoders of a worker wait until the blocks before its own are done.
func (e *evaluator) takeTurns() {
	for _, b := range e.branches {
		if taker, ok := b.encoder.(format.TurnTaker); ok {
			taker.SetWait(e.awaitTurn)
		}
	}
}

// awaitTurn blocks until all that the blocks before the present one gave has been delivered.
func (e *evaluator) awaitTurn() error {
	turn, signal := make(chan struct{}), e.stage.newResults()
	signal.block, signal.turn = e.block, turn
	if err := e.handOn(signal); err != nil {
		return err
	}
	select {
	case <-turn:
	case <-e.ctx.Done():
		e.stopped = context.Cause(e.ctx)
	}
	return e.stopped
}
