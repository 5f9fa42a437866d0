package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// A receipt describes what one attempt at a piece made. Its fields are a stored format, under
// the plan's version.
//
// A worker that was given up for dead may still finish, and its bytes may differ from its
// successor's, as encrypted ones always do. So a file is never replaced, and appears only after a
// receipt that describes it: whichever attempt wins, the manifest can tell.
type receipt struct {
	Read    int64        `json:"read"` // records, rejected ones included
	Part    catalog.File `json:"part"`
	Rejects catalog.File `json:"rejects,omitzero"`
	Notes   []string     `json:"notes,omitempty"`
}

// receiptPath names the receipts of a piece, which are numbered without gaps.
func (f folder) receiptPath(piece, n int) string {
	return statePath(f.Dir, fmt.Sprintf("%s-%06d.%d.json", f.id, piece, n))
}

// writePart publishes the part of a piece, unless that has been done.
func writePart(ctx context.Context, a assignment) (Tally, error) {
	inputs, size, err := a.folder.inputs(a.piece)
	if err != nil {
		return Tally{}, err
	}
	r, err := a.folder.published(ctx, a.piece)
	if r == nil && err == nil {
		r, err = makePart(ctx, a, inputs)
	}
	if err != nil {
		return Tally{}, err
	}
	return Tally{Pieces: 1, Bytes: size, Records: r.Read, Rejects: r.Rejects.Records, Written: r.Part.Records}, nil
}

func makePart(ctx context.Context, a assignment, inputs []input.Request) (*receipt, error) {
	f, piece, j, setup := a.folder, a.piece, a.job, a.setup
	part, rejects := partName(&f.Task, piece), ""
	j.Definition.Output = f.path(part)
	if f.Task.Rejects != "" {
		rejects = rejectsName(&f.Task, number(piece))
		j.Definition.Rejects = f.path(rejects)
	}
	var made receipt
	setup.Inputs, setup.Hash = inputs, true
	notes := recordWarnings(&setup)
	setup.Create = func(ctx context.Context, name string) (store.Output, error) {
		stored, err := f.store.CreateNew(ctx, name)
		if errors.Is(err, fs.ErrExist) {
			return discarded{}, nil
		}
		// The job commits the rejects first, so the part says that the piece is done.
		return firstWins{stored, func() bool { return name == f.path(part) || made.Rejects.Records > 0 }}, err
	}
	setup.BeforeCommit = func(result job.Result) error {
		made = receipt{Read: result.Records, Part: describe(part, result.Output), Notes: notes()}
		if result.Rejects > 0 {
			made.Rejects = describe(rejects, *result.RejectsOutput)
		}
		return f.addReceipt(ctx, piece, made)
	}
	if _, err := j.Run(ctx, setup); err != nil {
		return nil, err
	}
	return &made, nil
}

func describe(name string, out sink.Result) catalog.File {
	return catalog.File{Name: name, Size: out.Size, Records: out.Records, SHA256: out.SHA256, Unlined: format.ByEnding(name).IsTable()}
}

// firstWins is a file that another attempt may publish before this one, which is no failure.
type firstWins struct {
	file   store.Output
	wanted func() bool // asked at the commit
}

func (w firstWins) Write(p []byte) (int, error) { return w.file.Write(p) }
func (w firstWins) Prepare() error              { return w.file.Prepare() }
func (w firstWins) Abort() error                { return w.file.Abort() }

func (w firstWins) Commit() error {
	if !w.wanted() {
		return nil
	}
	if err := w.file.Commit(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// discarded stands for a file that another attempt has published.
type discarded struct{}

func (discarded) Write(p []byte) (int, error) { return io.Discard.Write(p) }
func (discarded) Prepare() error              { return nil }
func (discarded) Commit() error               { return nil }
func (discarded) Abort() error                { return nil }

func (f folder) addReceipt(ctx context.Context, piece int, r receipt) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	for n := 0; ; n++ {
		if err := publish(ctx, f.store.CreateNew, f.receiptPath(piece, n), text); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// published describes the files of a piece as they are stored, or returns nil if it is not done.
func (f folder) published(ctx context.Context, piece int) (*receipt, error) {
	name := partName(&f.Task, piece)
	info, err := f.store.Stat(ctx, f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	all, err := f.receipts(ctx, piece)
	if err != nil {
		return nil, err
	}
	r, err := f.maker(ctx, info, all, func(r receipt) catalog.File { return r.Part })
	if err != nil || r.Rejects.Records == 0 {
		return r, err
	}
	info, err = f.store.Stat(ctx, f.path(r.Rejects.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usagef("%s has gone; remove %s too, so that both are made again", f.path(r.Rejects.Name), name)
	} else if err != nil {
		return nil, err
	}
	other, err := f.maker(ctx, info, all, func(r receipt) catalog.File { return r.Rejects })
	if err != nil {
		return nil, err
	}
	if other.Rejects.Records != r.Rejects.Records {
		return nil, fault.Usagef("two attempts rejected different records; remove %s and %s, so that both are made again", info.Name, name)
	}
	r.Rejects = other.Rejects
	return r, nil
}

func (f folder) receipts(ctx context.Context, piece int) (all []receipt, _ error) {
	for {
		name := f.receiptPath(piece, len(all))
		text, err := readAll(ctx, f.store, name)
		if errors.Is(err, fs.ErrNotExist) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		var r receipt
		if err := json.Unmarshal(text, &r); err != nil {
			return nil, fault.Usagef("%s is damaged: %v", name, err)
		}
		all = append(all, r)
	}
}

// maker returns the receipt of the attempt that published a file. It reads the file only if
// attempts disagree.
func (f folder) maker(ctx context.Context, stored store.Info, all []receipt, file func(receipt) catalog.File) (*receipt, error) {
	left := slices.DeleteFunc(slices.Clone(all), func(r receipt) bool { return file(r).Size != stored.Size })
	if slices.ContainsFunc(left, func(r receipt) bool { return file(r) != file(left[0]) }) {
		digest, err := catalog.Digest(ctx, f.store, stored.Name)
		if err != nil {
			return nil, err
		}
		left = slices.DeleteFunc(left, func(r receipt) bool { return file(r).SHA256 != digest })
	}
	if len(left) == 0 {
		return nil, fault.Usagef("%s is not as this job wrote it; remove it, so that it is made again", stored.Name)
	}
	return &left[0], nil
}
