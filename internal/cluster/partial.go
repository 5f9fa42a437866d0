package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/whole"
)

// marksPerPiece is into how many stretches, at least, a state as large as a piece can be cut.
const marksPerPiece = 1024

// savePartial stores a state under a name that no other attempt has.
func (a assignment) savePartial(ctx context.Context, output int, state *whole.State) (partial, error) {
	saved := partial{Output: output, File: fmt.Sprintf("%s-%06d-%s.partial", a.plan.id, a.piece, strings.ToLower(rand.Text()))}
	out, err := a.folder.store.Create(ctx, a.folder.path(saved.File))
	if err != nil {
		return saved, err
	}
	saved.Index, err = state.Save(ctx, out, a.plan.meanPiece()/marksPerPiece)
	if err != nil {
		return saved, errors.Join(err, out.Abort())
	}
	return saved, out.Commit()
}

func (a assignment) removePartials(ctx context.Context, partials ...partial) (err error) {
	for _, p := range partials {
		err = errors.Join(err, a.folder.remove(context.WithoutCancel(ctx), p.File))
	}
	return err
}

// malformed reports whether p, as it was read, belongs to none of the job's programs or lies outside its folder.
func (a assignment) malformed(p partial) bool {
	return p.Index == nil || !a.inSecondPass(p.Output) || !strings.HasPrefix(p.File, a.plan.id+"-") || strings.ContainsAny(p.File, `/\`)
}

// usable reports whether partial states are all there, and fit this release.
func (a assignment) usable(ctx context.Context, partials []partial) (bool, error) {
	for _, p := range partials {
		name := a.folder.path(p.File)
		if err := a.wholes[p.Output].CheckIndex(p.Index); errors.Is(err, whole.ErrLaterVersion) {
			return false, fault.Usagef("%s: %v", name, err)
		} else if err != nil {
			return false, nil
		}
		info, err := a.folder.store.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		} else if err != nil || info.Size != p.Index.Size {
			return false, err
		}
	}
	return true, nil
}

// partialOf returns the state that a receipt has for the program of an output.
func (a assignment) partialOf(r *receipt, output int) (partial, error) {
	i := slices.IndexFunc(r.Partials, func(p partial) bool { return p.Output == output })
	if i < 0 {
		return partial{}, fault.Usagef("a receipt in %s lacks its partial state; remove that folder, and run the command again", a.folder.root())
	}
	return r.Partials[i], nil
}

// loadPartial gives to a State, through its Load or LoadMerged, what a receipt has saved for one of the programs.
func (a assignment) loadPartial(ctx context.Context, from *receipt, r keyRange, into func(context.Context, whole.Partial, whole.Range) error) error {
	p, err := a.partialOf(from, r.Output)
	if err != nil {
		return err
	}
	name := a.folder.path(p.File)
	read := func(ctx context.Context, offset, length int64, use func(io.Reader) error) error {
		file, err := a.folder.store.Open(ctx, name, store.Range{Offset: offset, Length: length})
		if err != nil {
			return err
		}
		defer file.Close()
		return use(file)
	}
	switch err := into(ctx, whole.Partial{Index: p.Index, Read: read}, r.Range); {
	case errors.Is(err, whole.ErrDamaged):
		return errors.Join(fault.Usagef("%s is damaged; the same command makes it again", name), a.removePartials(ctx, p))
	case errors.Is(err, fs.ErrNotExist) && !errors.As(err, new(*spool.Error)):
		return fault.Usagef("%s has gone; the same command makes it again", name)
	case errors.Is(err, whole.ErrLaterVersion), errors.Is(err, whole.ErrOtherLayout):
		return fault.Usagef("%s: %v; give all workers one release, and run the command again", name, err)
	default:
		return err
	}
}
