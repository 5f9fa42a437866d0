package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

const (
	// DefaultPartSize is the input that a piece takes, in bytes as stored.
	DefaultPartSize = 1 << 30

	// planVersion is that of the plans that are written. Of an earlier one, only its version is read.
	planVersion = 2

	idPrefix = "weir-"
	// lookups is how many small requests go to a store at once.
	lookups = 32
)

// A Plan is a job cut into pieces. Its fields are a stored format.
type Plan struct {
	Version int            `json:"version"`
	Dir     string         `json:"dir"`
	Task    job.Definition `json:"task"`
	Inputs  []pinnedInput  `json:"inputs"`
	Pieces  [][]input.Span `json:"pieces"`
	// Rewrite is set if the folder is an input too. It is a hash of the plan without the folder's own
	// files, so the same command finds the job again after its commit has changed them.
	Rewrite string `json:"rewrite,omitempty"`
	// Tables says that some input may be CSV, so that the job begins by finding the types of its columns.
	Tables bool `json:"tables,omitempty"`
	// Inherited is what the job takes from the datasets that are there.
	Inherited job.Inheritance `json:"inherited,omitempty"`

	id     string
	listed string // for a rewrite, the ID of the dataset's commit that NewPlan has listed
}

// A pinnedInput is tied to the version that the plan saw.
type pinnedInput struct {
	Name    string    `json:"name"`
	Size    int64     `json:"size"`
	Version string    `json:"version"`
	View    view.View `json:"view,omitzero"`

	whole bool // it cannot be read from the middle
}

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
	if hasWholeInputProgram(&compiled) {
		if err := p.checkEncryption(); err != nil {
			return nil, err
		}
	}
	p.id = identify(p.encode())
	return p, nil
}

// ID is the same for the same task, input versions, pieces and folder.
func (p *Plan) ID() string { return p.id }

func identify(encoded []byte) string {
	sum := sha256.Sum256(encoded)
	return idPrefix + hex.EncodeToString(sum[:10])
}

func (p *Plan) encode() []byte {
	text, _ := json.Marshal(p) // strings and integers cannot fail
	return append(text, '\n')
}

// decodePlan refuses a field that this release does not know, since that may change what the parts hold.
func decodePlan(text []byte) (*Plan, error) {
	p := &Plan{id: identify(text)}
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	switch err := strict.Decode(p); {
	case p.Version > planVersion:
		return nil, fmt.Errorf("plan version %d needs a later release of weir-cluster", p.Version)
	case err != nil && json.Unmarshal(text, new(Plan)) == nil:
		return nil, fmt.Errorf("the plan needs a later release of weir-cluster: %s", strings.TrimPrefix(err.Error(), "json: "))
	case err != nil:
		return nil, fmt.Errorf("the plan is damaged: %w", err)
	}
	for _, sp := range slices.Concat(p.Pieces...) {
		if sp.Input < 0 || sp.Input >= len(p.Inputs) {
			return nil, errors.New("the plan is damaged: a piece has no input")
		}
	}
	return p, nil
}

// inputs returns what a piece reads, and how many stored bytes that is.
func (p *Plan) inputs(piece int) (inputs []input.Request, size int64, _ error) {
	if piece < 0 || piece >= len(p.Pieces) {
		return nil, 0, fault.Usagef("the plan has no piece %d", piece)
	}
	inputs = []input.Request{} // a job takes nil for standard input
	for _, sp := range p.Pieces[piece] {
		in := p.Inputs[sp.Input]
		inputs = append(inputs, input.Request{Name: in.Name, Version: in.Version, Size: in.Size, View: in.View, Range: &input.Range{Start: sp.Start, End: sp.End}})
		size += sp.End - sp.Start
	}
	return inputs, size, nil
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

// sharedFolder is sharedName for the folder of an output. The result has no last slash.
func sharedFolder(name string) (string, error) {
	if kind := store.KindOf(name); kind != store.Local && kind != store.S3 {
		return "", fault.Usagef("the output must be a folder or an s3:// prefix, not %s", store.Display(name))
	} else if kind == store.S3 {
		name = strings.TrimSuffix(name, "/")
	}
	return sharedName(name)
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
