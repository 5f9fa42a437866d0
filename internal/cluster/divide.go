package cluster

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

const (
	// maxPieces keeps numbers to six digits, so that name order is input order.
	maxPieces = 1_000_000
	// filesPerPiece lets many workers share a tree of tiny files, whose cost is in their requests.
	filesPerPiece = 10_000
)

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
	if listing.Rewritten != nil { // which is not listed before pin asks
		p.listed, err = lastCommit(ctx, setup.Store, p.Dir)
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

// lastCommit returns the ID of that of the dataset in dir, or "" if there is none.
func lastCommit(ctx context.Context, s *store.Store, dir string) (string, error) {
	m, _, err := catalog.ReadDataset(ctx, s, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return m.ID, nil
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
	return inputs, each(ctx, len(large), func(ctx context.Context, i int) error {
		divisible, err := listing.Divisible(ctx, large[i])
		inputs[large[i].Index].whole = !divisible
		return err
	})
}

// cut refuses more pieces than can be numbered.
func cut(cutter *input.Cutter, inputs []pinnedInput, partSize int64) ([][]input.Span, error) {
	tooMany := fault.Usagef("that would be more than a million parts; raise --part-size")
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
