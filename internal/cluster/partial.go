package cluster

import (
	"cmp"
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

// A partial is the state of one program over the whole input, for a piece or a range of keys, in a file
// of the state folder. Its fields are a stored format, under the version of its Index.
type partial struct {
	Output int          `json:"output"` // that of the program, among the datasets
	File   string       `json:"file"`
	Index  *whole.Index `json:"index"`
}

// marksPerPiece is into how many stretches, at least, a state as large as a piece can be cut.
const marksPerPiece = 1024

// errEncrypted is the refusal of all that would put secret records in a partial state.
var errEncrypted = fault.Usagef("a program over the whole input leaves its partial states in the job's folder unencrypted, " +
	"so its job can have no encrypted input and no --encrypt-to; weir itself encrypts what it spools")

// checkEncryption refuses what shows by its name. Any other encrypted input is refused by its piece.
func (p *Plan) checkEncryption() error {
	sealed := func(in pinnedInput) bool { return strings.HasSuffix(in.Name, ".age") }
	if len(p.Task.Recipients) > 0 || slices.ContainsFunc(p.Inputs, sealed) {
		return errEncrypted
	}
	return nil
}

// bytes returns the size of all inputs, as stored.
func (p *Plan) bytes() (size int64) {
	for _, in := range p.Inputs {
		size += in.Size
	}
	return size
}

func (p *Plan) meanPiece() int64 { return p.bytes()/int64(max(len(p.Pieces), 1)) + 1 }

// save stores a state under a name that no other attempt has.
func (a assignment) save(ctx context.Context, output int, state *whole.State) (partial, error) {
	saved := partial{Output: output, File: fmt.Sprintf("%s-%s-%s.partial", a.folder.id, number(a.piece), strings.ToLower(rand.Text()))}
	out, err := a.folder.store.Create(ctx, statePath(a.folder.Dir, saved.File))
	if err != nil {
		return saved, err
	}
	saved.Index, err = state.Save(ctx, out, a.folder.meanPiece()/marksPerPiece)
	if err != nil {
		return saved, errors.Join(err, out.Abort())
	}
	return saved, out.Commit()
}

func (a assignment) removePartials(ctx context.Context, partials []partial) (err error) {
	for _, p := range partials {
		err = errors.Join(err, a.folder.store.Remove(context.WithoutCancel(ctx), statePath(a.folder.Dir, p.File)))
	}
	return err
}

// malformed reports whether p, as it was read, belongs to none of the job's programs or lies outside its folder.
func (a assignment) malformed(p partial) bool {
	return p.Index == nil || !a.inSecondPass(p.Output) || !strings.HasPrefix(p.File, a.folder.id+"-") || strings.ContainsAny(p.File, `/\`)
}

// dropIfUnusable removes the piece's receipt if that must be made again, and then fails with fs.ErrNotExist.
func (a assignment) dropIfUnusable(ctx context.Context, phase string, stored *receipt) error {
	if usable, err := a.usable(ctx, stored); usable || err != nil {
		return err
	}
	if err := a.folder.store.Remove(ctx, statePath(a.folder.Dir, a.receiptName(phase, a.piece))); err != nil {
		return err
	}
	return cmp.Or(a.discard(ctx, stored), fs.ErrNotExist)
}

// usable reports whether the partial states of a receipt are all there, and fit this release.
func (a assignment) usable(ctx context.Context, stored *receipt) (bool, error) {
	for _, p := range stored.Partials {
		name := statePath(a.folder.Dir, p.File)
		if err := a.plans[p.Output].CheckIndex(p.Index); errors.Is(err, whole.ErrLaterVersion) {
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

// loadPartial gives to a State, through its Load or LoadMerged, what a receipt has saved for one of the programs.
func (a assignment) loadPartial(ctx context.Context, from *receipt, r keyRange, into func(context.Context, whole.Partial, whole.Range) error) error {
	p, err := from.partialOf(r.Output)
	if err != nil {
		return err
	}
	name := statePath(a.folder.Dir, p.File)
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
		return errors.Join(fault.Usagef("%s is damaged; the same command makes it again", name), a.removePartials(ctx, []partial{p}))
	case errors.Is(err, fs.ErrNotExist) && !errors.As(err, new(*spool.Error)):
		return fault.Usagef("%s has gone; the same command makes it again", name)
	case errors.Is(err, whole.ErrLaterVersion), errors.Is(err, whole.ErrOtherLayout):
		return fault.Usagef("%s: %v; give all workers one release, and run the command again", name, err)
	default:
		return err
	}
}

func (r *receipt) partialOf(output int) (partial, error) {
	i := slices.IndexFunc(r.Partials, func(p partial) bool { return p.Output == output })
	if i < 0 {
		return partial{}, fault.Usagef("a receipt in %s lacks its partial state; remove that folder, and run the command again", stateFolder)
	}
	return r.Partials[i], nil
}
