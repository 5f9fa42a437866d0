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
func (s staging) save(ctx context.Context, output int, state *whole.State) (partial, error) {
	saved := partial{Output: output, File: fmt.Sprintf("%s-%s-%s.partial", s.folder.id, number(s.piece), strings.ToLower(rand.Text()))}
	out, err := s.folder.store.Create(ctx, statePath(s.folder.Dir, saved.File))
	if err != nil {
		return saved, err
	}
	saved.Index, err = state.Save(ctx, out, s.folder.meanPiece()/marksPerPiece)
	if err != nil {
		return saved, errors.Join(err, out.Abort())
	}
	return saved, out.Commit()
}

func (s staging) removePartials(ctx context.Context, partials []partial) (err error) {
	for _, p := range partials {
		err = errors.Join(err, s.folder.store.Remove(context.WithoutCancel(ctx), statePath(s.folder.Dir, p.File)))
	}
	return err
}

// malformed reports whether p, as it was read, belongs to none of the job's programs or lies outside its folder.
func (s staging) malformed(p partial) bool {
	return p.Index == nil || !s.inSecondPass(p.Output) || !strings.HasPrefix(p.File, s.folder.id+"-") || strings.ContainsAny(p.File, `/\`)
}

// dropIfUnusable removes the piece's share if that must be made again, and then fails with fs.ErrNotExist.
func (s staging) dropIfUnusable(ctx context.Context, phase string, stored *share) error {
	if usable, err := s.usable(ctx, stored); usable || err != nil {
		return err
	}
	if err := s.folder.store.Remove(ctx, statePath(s.folder.Dir, s.shareName(phase, s.piece))); err != nil {
		return err
	}
	return cmp.Or(s.discard(ctx, stored), fs.ErrNotExist)
}

// usable reports whether the partial states of a share are all there, and fit this release.
func (s staging) usable(ctx context.Context, stored *share) (bool, error) {
	for _, p := range stored.Partials {
		name := statePath(s.folder.Dir, p.File)
		if err := s.plans[p.Output].CheckIndex(p.Index); errors.Is(err, whole.ErrLaterVersion) {
			return false, fault.Usagef("%s: %v", name, err)
		} else if err != nil {
			return false, nil
		}
		info, err := s.folder.store.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		} else if err != nil || info.Size != p.Index.Size {
			return false, err
		}
	}
	return true, nil
}

// load gives to a State, through its Load or LoadMerged, what a share has saved for one of the programs.
func (s staging) load(ctx context.Context, from *share, r keyRange, into func(context.Context, whole.Partial, whole.Range) error) error {
	p, err := from.partialOf(r.Output)
	if err != nil {
		return err
	}
	name := statePath(s.folder.Dir, p.File)
	read := func(ctx context.Context, offset, length int64, use func(io.Reader) error) error {
		file, err := s.folder.store.Open(ctx, name, store.Range{Offset: offset, Length: length})
		if err != nil {
			return err
		}
		defer file.Close()
		return use(file)
	}
	switch err := into(ctx, whole.Partial{Index: p.Index, Read: read}, r.Range); {
	case errors.Is(err, whole.ErrDamaged):
		return errors.Join(fault.Usagef("%s is damaged; the same command makes it again", name), s.removePartials(ctx, []partial{p}))
	case errors.Is(err, fs.ErrNotExist) && !errors.As(err, new(*spool.Error)):
		return fault.Usagef("%s has gone; the same command makes it again", name)
	case errors.Is(err, whole.ErrLaterVersion), errors.Is(err, whole.ErrOtherLayout):
		return fault.Usagef("%s: %v; give all workers one release, and run the command again", name, err)
	default:
		return err
	}
}

func (s *share) partialOf(output int) (partial, error) {
	i := slices.IndexFunc(s.Partials, func(p partial) bool { return p.Output == output })
	if i < 0 {
		return partial{}, fault.Usagef("a receipt in %s lacks its partial state; remove that folder, and run the command again", stateFolder)
	}
	return s.Partials[i], nil
}
