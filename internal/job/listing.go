package job

import (
	"cmp"
	"context"
	"errors"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/csv"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/spool"
)

// A Listing is the files that a run would read, for whoever divides them into pieces. Each has a size
// and a version.
type Listing struct {
	Files *input.List
	// Rewritten is the input that the main output replaces, or nil.
	Rewritten *input.Tree

	formats []format.Format
	walks   bool // records are found by a walk from the start of each file
	spool   *spool.Spool
}

// List finds the inputs as Run does, and makes its refusals of them. Setup.Store is required. The
// Listing must be closed.
func (j Job) List(ctx context.Context, setup Setup) (*Listing, error) {
	setup = setup.withDefaults()
	setup.listsPieces = true
	l := &Listing{formats: j.formats(setup), walks: j.Definition.Each != "" || j.Definition.streams(), spool: j.NewSpool(setup)}
	var err error
	l.Files, err = j.newList(ctx, setup, l.spool)
	if err == nil {
		err = j.checkTrees(j.targets(), setup, l.Files.Trees())
	}
	if err == nil {
		err = cmp.Or(checkNesting(j.targets(), setup), j.checkDeltaInputs(ctx, setup.Store, l.Files.Trees()))
	}
	if err == nil {
		l.Rewritten = j.rewrittenTree(l.Files)
	}
	if l.Rewritten != nil && j.rule != nil {
		err = fault.Usagef("the pieces of a job cannot update the rows that %v chooses in %s; run it with weir, or rewrite all rows with %v",
			option.ReplaceWhere, l.Rewritten, option.Replace)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Close frees the listing.
func (l *Listing) Close() {
	if l.Files != nil {
		_ = l.Files.Close() // a file that has changed is found by the piece that reads it
	}
	l.spool.Close()
}

// Divisible reads the start of one of the files, and reports whether each range of it has its own
// records. If not, they all belong to the first range. Any goroutine may call it.
func (l *Listing) Divisible(ctx context.Context, f *input.File) (bool, error) {
	if l.walks {
		return false, nil
	}
	f.Request.Range = &input.Range{} // so that no more than the start is fetched
	text, err := f.Open(ctx)
	if errors.As(err, new(*codec.Error)) {
		return false, nil // whoever reads it has the keys, and all the bytes, to judge it
	} else if err != nil {
		return false, err
	}
	divisible := text.Plain() && !l.hasHeader(text)
	return divisible, text.Close(0)
}

// hasHeader reports whether text is CSV, in which a newline may also be within a cell.
func (l *Listing) hasHeader(text *input.Text) bool {
	for _, f := range l.formats {
		if f.Claims(text) {
			_, isCSV := f.(*csv.Format)
			return isCSV
		}
	}
	return false
}
