package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

const (
	// DefaultPartSize is the input that a piece takes, in bytes as stored.
	DefaultPartSize = 1 << 30

	planVersion = 1
	// maxPieces keeps numbers to six digits, so that name order is input order.
	maxPieces = 1_000_000
	// lookups is how many small requests go to a store at once.
	lookups = 32
	// sniffSize is enough of an input to recognise its format.
	sniffSize = 4 << 10
)

// A Plan is a job cut into pieces. Its fields are a stored format.
type Plan struct {
	Version int            `json:"version"`
	Dir     string         `json:"dir"`
	Task    job.Definition `json:"task"`
	Inputs  []pinnedInput  `json:"inputs"`
	Pieces  [][]input.Span `json:"pieces"`

	id string
}

// A pinnedInput is tied to the version that the plan saw.
type pinnedInput struct {
	Name    string `json:"name"`
	Size    int64  `json:"size"`
	Version string `json:"version"`

	whole bool // it cannot be read from the middle
}

// NewPlan blocks while it looks at the inputs, and cuts them into pieces of at most partSize
// stored bytes; an input that cannot be cut makes a larger one. It writes nothing.
func NewPlan(ctx context.Context, s *store.Store, task job.Definition, names []string, dir string, partSize int64) (*Plan, error) {
	dir, err := sharedName(dir)
	if err != nil {
		return nil, err
	}
	if kind := store.KindOf(dir); kind != store.Local && kind != store.S3 {
		return nil, fault.Usagef("the output must be a folder or an s3:// prefix, not %s", store.Display(dir))
	} else if kind == store.S3 {
		dir = strings.TrimSuffix(dir, "/")
	}
	p := &Plan{Version: planVersion, Dir: dir, Task: task}
	p.Inputs, err = findInputs(ctx, s, names)
	if err != nil {
		return nil, err
	}
	err = each(ctx, len(p.Inputs), func(ctx context.Context, i int) (err error) {
		if in := &p.Inputs[i]; in.Size > partSize {
			in.whole, err = needsWhole(ctx, s, &task, *in)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	p.Pieces, err = cut(p.Inputs, partSize)
	if err != nil {
		return nil, err
	}
	p.id = identify(p.encode())
	return p, nil
}

// ID is the same for the same task, input versions, pieces and folder.
func (p *Plan) ID() string { return p.id }

func identify(encoded []byte) string {
	sum := sha256.Sum256(encoded)
	return "weir-" + hex.EncodeToString(sum[:10])
}

func (p *Plan) encode() []byte {
	text, _ := json.Marshal(p) // strings and integers cannot fail
	return append(text, '\n')
}

func decodePlan(text []byte) (*Plan, error) {
	p := &Plan{id: identify(text)}
	err := json.Unmarshal(text, p)
	switch {
	case p.Version > planVersion:
		return nil, fmt.Errorf("plan version %d needs a later release of weir-cluster", p.Version)
	case err != nil:
		return nil, fmt.Errorf("the plan is damaged: %w", err)
	}
	// A field that this release does not know may change what the parts hold.
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(Plan)); err != nil {
		return nil, fault.Usagef("the plan needs a later release of weir-cluster: %v", strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, sp := range slices.Concat(p.Pieces...) {
		if sp.Input < 0 || sp.Input >= len(p.Inputs) {
			return nil, errors.New("the plan is damaged: a piece has no input")
		}
	}
	return p, nil
}

// inputs returns what a piece reads, and how many stored bytes that is.
func (p *Plan) inputs(piece int) (inputs []input.Request, size int64) {
	inputs = []input.Request{} // a job takes nil for standard input
	for _, sp := range p.Pieces[piece] {
		in := p.Inputs[sp.Input]
		inputs = append(inputs, input.Request{Name: in.Name, Version: in.Version, Range: &input.Range{Start: sp.Start, End: sp.End}})
		size += sp.End - sp.Start
	}
	return inputs, size
}

// sharedName returns name as a process in another working folder needs it.
func sharedName(name string) (_ string, err error) {
	if store.KindOf(name) == store.Local {
		name, err = filepath.Abs(name)
	}
	if !utf8.ValidString(name) {
		return "", fault.Usagef("the name %q is not UTF-8, so a plan cannot hold it", store.Display(name))
	}
	return name, err
}

func findInputs(ctx context.Context, s *store.Store, names []string) ([]pinnedInput, error) {
	found := make([][]pinnedInput, len(names))
	err := each(ctx, len(names), func(ctx context.Context, i int) error {
		name, err := sharedName(names[i])
		if err != nil {
			return err
		}
		if store.KindOf(name) == store.HTTP && mayHoldSecret(name) {
			return fault.Usagef("%s: a URL with a query or a password would be stored in the plan; copy the input to S3 or a shared folder", store.Display(name))
		}
		infos, err := s.Glob(ctx, name)
		for _, info := range infos {
			if info.Size < 0 || info.Version == "" {
				return fault.Usagef("workers need inputs that they can read from an offset, and %s is not one", store.Display(info.Name))
			}
			found[i] = append(found[i], pinnedInput{Name: info.Name, Size: info.Size, Version: info.Version})
		}
		return err
	})
	return slices.Concat(found...), err
}

func mayHoldSecret(name string) bool {
	u, err := url.Parse(name)
	return err == nil && (u.User != nil || u.RawQuery != "") // a malformed one is refused when it is opened
}

// needsWhole reports whether in has to be read from its start.
func needsWhole(ctx context.Context, s *store.Store, t *job.Definition, in pinnedInput) (bool, error) {
	if t.Each != "" {
		return true, nil
	}
	head, err := s.Open(ctx, in.Name, store.Range{Length: sniffSize, Version: in.Version})
	if err != nil {
		return false, err
	}
	defer head.Close()
	text, err := codec.NewReader(head, codec.Options{Encoding: t.Encoding})
	if errors.As(err, new(*codec.Error)) {
		return true, nil // a worker has the keys, and all the bytes, to judge it
	} else if err != nil {
		return false, err
	}
	defer text.Close()
	return !text.Plain(), nil
}

// cut refuses more pieces than can be numbered.
func cut(inputs []pinnedInput, partSize int64) ([][]input.Span, error) {
	tooMany := fault.Usagef("that would be more than a million parts; raise --part-size")
	cutter := input.NewCutter(partSize)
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

// each calls f for 0 to n-1, several at once, and returns the first error when all have stopped.
func each(ctx context.Context, n int, f func(ctx context.Context, i int) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(lookups)
	for i := 0; i < n && inner.Err() == nil; i++ {
		group.Go(func() error { return f(inner, i) })
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
