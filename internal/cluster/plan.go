package cluster

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/internal/whole"
)

const (
	// DefaultPartSize is the input that a piece takes, in bytes as stored.
	DefaultPartSize = 1 << 30

	// planVersion is that of the plans that are written. Of an earlier one, only its version is read.
	planVersion = 2

	idPrefix = "weir-"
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
	listed catalog.State // for a rewrite, the dataset as NewPlan has listed it
}

// A pinnedInput is tied to the version that the plan saw.
type pinnedInput struct {
	Name    string    `json:"name"`
	Size    int64     `json:"size"`
	Version string    `json:"version"`
	View    view.View `json:"view,omitzero"`

	whole bool // it cannot be read from the middle
}

// ID is the same for the same task, input versions, pieces and folder.
func (p *Plan) ID() string { return p.id }

func identify(encoded []byte) string { return idPrefix + digest(encoded, 10) }

// digest returns the first bytes of the hash of text, in hex.
func digest(text []byte, size int) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:size])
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
func (p *Plan) inputs(piece int) (inputs []input.Request, size int64) {
	inputs = []input.Request{} // a job takes nil for standard input
	for _, sp := range p.Pieces[piece] {
		in := p.Inputs[sp.Input]
		inputs = append(inputs, input.Request{Name: in.Name, Version: in.Version, Size: in.Size, View: in.View, Range: &input.Range{Start: sp.Start, End: sp.End}})
		size += sp.End - sp.Start
	}
	return inputs, size
}

// compile returns the job that every piece runs. The error is the *jq.CompileError or the
// *fault.UsageError that each piece would meet.
func (p *Plan) compile() (job.Job, error) {
	// Whoever submits a job must not see into the worker, or choose its folders: Access stays closed,
	// and the fields that are free to change are the worker's to set.
	d := p.Task.Fixed()
	d.Output = catalog.Prefix(p.Dir)
	if slices.ContainsFunc(d.OutputNames(), func(name string) bool { return !lake.IsName(name) }) {
		return job.Job{}, fault.Usagef("the plan is damaged: one of its outputs is not a dataset")
	}
	if slices.ContainsFunc(d.Named, func(a job.Argument) bool { return a.Input != "" }) {
		return job.Job{}, fault.Usagef("a variable must hold its records, since a worker reads no file for one")
	}
	compiled, err := job.Compile(d, job.Access{RereadsArrays: true})
	if err == nil {
		compiled, err = compiled.Inherit(p.Inherited)
	}
	if err != nil {
		return compiled, err
	}
	return compiled, compiled.CheckPieces()
}

// run returns the fingerprint by which a dataset knows the job.
func (p *Plan) run() string { return cmp.Or(p.Rewrite, p.id) }

// bytes returns the size of all inputs, as stored.
func (p *Plan) bytes() (size int64) {
	for _, in := range p.Inputs {
		size += in.Size
	}
	return size
}

func (p *Plan) meanPiece() int64 { return p.bytes()/int64(max(len(p.Pieces), 1)) + 1 }

// hasWholeInputProgram reports whether the main program or a tee of j runs over the whole input.
func hasWholeInputProgram(j *job.Job) bool {
	return slices.ContainsFunc(j.Plans(), func(p *whole.Plan) bool { return p != nil })
}

// errEncrypted is the refusal of all that would put secret records in a partial state.
var errEncrypted = fault.Usagef("a program over the whole input leaves its partial states in the job's folder unencrypted, "+
	"so its job can have no encrypted input and no %v; weir itself encrypts what it spools", option.Recipients)
