package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/manifest"
	"github.com/weir-streams/weir/internal/store"
)

// A receipt describes what one attempt at a piece made. Its fields are a stored format, under
// the plan's version.
//
// A worker that was given up for dead may still finish, and its bytes may differ from its
// successor's, as encrypted ones always do. So a file is never replaced, and appears only after a
// receipt that describes it: whichever attempt wins, the manifest can tell.
type receipt struct {
	Read    int64         `json:"read"` // records, rejected ones included
	Part    manifest.File `json:"part"`
	Rejects manifest.File `json:"rejects,omitzero"`
}

// receiptPath names the receipts of a piece, which are numbered without gaps.
func (f folder) receiptPath(piece, n int) string {
	return statePath(f.Dir, fmt.Sprintf("%s-%06d.%d.json", f.id, piece, n))
}

// runPiece publishes a piece, unless that has been done. spec comes from Task.spec.
func (f folder) runPiece(ctx context.Context, piece int, spec job.Spec) (*receipt, error) {
	if r, err := f.published(ctx, piece); r != nil || err != nil {
		return r, err
	}
	spec.Inputs, _ = f.inputs(piece)
	part, err := f.open(ctx, &spec.Output, f.Task.partName(piece))
	if err != nil {
		return nil, err
	}
	defer part.Abort() //nolint:errcheck // the commit sweeps up what is left
	rejects := store.Output(discarded{})
	if spec.Rejects != nil {
		rejects, err = f.open(ctx, &spec.Rejects.Output, f.Task.rejectsName(piece))
		if err != nil {
			return nil, err
		}
		defer rejects.Abort() //nolint:errcheck // as above
	}

	result, err := job.Run(ctx, spec)
	if err != nil {
		return nil, err
	}
	if err := f.checkInputs(ctx, piece); err != nil {
		return nil, err
	}
	made := receipt{Read: result.Records, Part: describe(f.Task.partName(piece), result.Output)}
	outputs := []store.Output{part}
	if result.Rejects > 0 { // they go first, since the part says that the piece is done
		made.Rejects, outputs = describe(f.Task.rejectsName(piece), *result.RejectsOutput), []store.Output{rejects, part}
	}
	for _, out := range outputs {
		if err := out.Prepare(); err != nil {
			return nil, err
		}
	}
	if err := f.addReceipt(ctx, piece, made); err != nil {
		return nil, err
	}
	for _, out := range outputs {
		if err := out.Commit(); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return &made, nil
}

// checkInputs fails if a file changed while the piece read it. A remote read is pinned at every
// request, but a file only when it is opened, and it can be written over in place.
func (f folder) checkInputs(ctx context.Context, piece int) error {
	for _, sp := range f.Pieces[piece] {
		in := f.Inputs[sp.Input]
		if store.KindOf(in.Name) != store.Local {
			continue
		}
		if now, err := f.store.Stat(ctx, in.Name); err != nil {
			return err
		} else if now.Version != in.Version {
			return fmt.Errorf("%s: %w", in.Name, store.ErrChanged)
		}
	}
	return nil
}

func describe(name string, out job.OutputResult) manifest.File {
	return manifest.File{Name: name, Size: out.Size, Records: out.Records, SHA256: out.SHA256}
}

// open points out at a new file of the folder.
func (f folder) open(ctx context.Context, out *job.Output, name string) (store.Output, error) {
	stored, err := f.store.CreateNew(ctx, f.path(name))
	if errors.Is(err, fs.ErrExist) {
		stored, err = discarded{}, nil
	}
	out.Name, out.Writer = f.path(name), stored
	return stored, err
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
	name := f.Task.partName(piece)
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
	r, err := f.maker(ctx, info, all, func(r receipt) manifest.File { return r.Part })
	if err != nil || r.Rejects.Records == 0 {
		return r, err
	}
	info, err = f.store.Stat(ctx, f.path(r.Rejects.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, refusef("%s has gone; remove %s too, so that both are made again", f.path(r.Rejects.Name), name)
	} else if err != nil {
		return nil, err
	}
	other, err := f.maker(ctx, info, all, func(r receipt) manifest.File { return r.Rejects })
	if err != nil {
		return nil, err
	}
	if other.Rejects.Records != r.Rejects.Records {
		return nil, refusef("two attempts rejected different records; remove %s and %s, so that both are made again", info.Name, name)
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
			return nil, refusef("%s is damaged: %v", name, err)
		}
		all = append(all, r)
	}
}

// maker returns the receipt of the attempt that published a file. It reads the file only if
// attempts disagree.
func (f folder) maker(ctx context.Context, stored store.Info, all []receipt, file func(receipt) manifest.File) (*receipt, error) {
	left := slices.DeleteFunc(slices.Clone(all), func(r receipt) bool { return file(r).Size != stored.Size })
	if slices.ContainsFunc(left, func(r receipt) bool { return file(r) != file(left[0]) }) {
		digest, err := manifest.Digest(ctx, f.store, stored.Name)
		if err != nil {
			return nil, err
		}
		left = slices.DeleteFunc(left, func(r receipt) bool { return file(r).SHA256 != digest })
	}
	if len(left) == 0 {
		return nil, refusef("%s is not as this job wrote it; remove it, so that it is made again", stored.Name)
	}
	return &left[0], nil
}
