package cluster

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
)

const (
	// maxPieces keeps numbers to six digits, so that name order is input order.
	maxPieces = 1_000_000
	// filesPerPiece lets many workers share a tree of tiny files, whose cost is in their requests.
	filesPerPiece = 10_000
)

// partSizeOption is the one option of a plan that job.Definition does not declare.
var partSizeOption = option.Name{Flag: "--part-size", Field: "partSize"}

// NewPlan blocks while it lists the inputs, and cuts them into pieces of at most partSize stored
// bytes; an input that cannot be cut makes a larger one. It writes nothing. notify is told what the
// listing leaves out.
func NewPlan(ctx context.Context, s *store.Store, d job.Definition, partSize int64, notify func(text string)) (*Plan, error) {
	dir, err := sharedFolder(d.Output)
	if err != nil {
		return nil, err
	}
	p := &Plan{Version: planVersion, Dir: dir}
	p.Task, err = newTask(d)
	if err != nil {
		return nil, err
	}
	compiled, err := p.compile()
	if err != nil {
		return nil, err
	}
	p.Inherited, err = compiled.FindInheritance(ctx, s)
	if err == nil {
		compiled, err = p.compile()
	}
	if err != nil {
		return nil, err
	}
	compiled.Definition.Inputs = d.Inputs
	if err := p.divide(ctx, compiled, job.Setup{Store: s, Notify: notify}, partSize); err != nil {
		return nil, err
	}
	// An encrypted input that does not show by its name is refused by its piece.
	sealed := func(in pinnedInput) bool { return strings.HasSuffix(in.Name, ".age") }
	if hasWholeInputProgram(&compiled) && (len(d.Recipients) > 0 || slices.ContainsFunc(p.Inputs, sealed)) {
		return nil, errEncrypted
	}
	p.id = identify(p.encode())
	return p, nil
}

// divide fills in the Inputs and the Pieces of p, from the inputs of j.
func (p *Plan) divide(ctx context.Context, j job.Job, setup job.Setup, partSize int64) error {
	for _, name := range j.Definition.Inputs {
		if store.KindOf(name) == store.HTTP && mayHoldSecret(name) {
			return fault.Usagef("%s: a URL with a query or a password would be stored in the plan; copy the input to S3 or a shared folder", store.Display(name))
		}
	}
	listing, err := j.List(ctx, setup)
	if err != nil {
		return err
	}
	defer listing.Close()
	if listing.Rewritten != nil { // its files are listed only when pin asks for them
		p.listed, err = lastCommit(ctx, setup.Store, catalog.Prefix(p.Dir))
		if err != nil {
			return err
		}
	}
	p.Inputs, err = pin(ctx, listing, partSize)
	if err != nil {
		return err
	}
	if tree := listing.Rewritten; tree != nil {
		others := slices.DeleteFunc(slices.Clone(p.Inputs), func(in pinnedInput) bool { return tree.Takes(in.Name) })
		p.Rewrite = identify((&Plan{Version: p.Version, Dir: p.Dir, Task: p.Task, Inputs: others}).encode())
	}
	p.Tables = slices.ContainsFunc(p.Inputs, func(in pinnedInput) bool { return j.MayReadAsCSV(in.Name) })
	cutter := input.NewCutter(partSize)
	cutter.MostSpans = filesPerPiece
	p.Pieces, err = cut(cutter, p.Inputs, partSize)
	return err
}

// lastCommit describes the dataset called name. The State is zero if there is none.
func lastCommit(ctx context.Context, s *store.Store, name string) (catalog.State, error) {
	snapshot, err := lake.Peek(ctx, s, name)
	if snapshot == nil || err != nil {
		return catalog.State{}, err
	}
	return snapshot.State(), nil
}

func mayHoldSecret(name string) bool {
	u, err := url.Parse(name)
	return err == nil && (u.User != nil || u.RawQuery != "") // a malformed one is refused when it is opened
}

// pin describes every file. It looks into those that are larger than a piece.
func pin(ctx context.Context, listing *job.Listing, partSize int64) (inputs []pinnedInput, _ error) {
	var large []*input.File
	err := listing.Files.All()(ctx, func(f *input.File) error {
		name, err := sharedName(f.Request.Name)
		inputs = append(inputs, pinnedInput{Name: name, Size: f.Size, Version: f.Request.Version, View: f.Request.View})
		if f.Size > partSize {
			large = append(large, f)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return inputs, catalog.Each(ctx, large, func(f *input.File) error {
		divisible, err := listing.Divisible(ctx, f)
		inputs[f.Index].whole = !divisible
		return err
	})
}

// cut refuses more pieces than can be numbered.
func cut(cutter *input.Cutter, inputs []pinnedInput, partSize int64) ([][]input.Span, error) {
	tooMany := fault.Usagef("that would be more than a million parts; raise %v", partSizeOption)
	for _, in := range inputs {
		if !in.whole && in.Size/partSize > maxPieces {
			return nil, tooMany
		}
		cutter.Add(in.Size, in.whole)
		if len(cutter.Pieces()) > maxPieces {
			return nil, tooMany
		}
	}
	return cutter.Pieces(), nil
}
