package job

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

const (
	// plainBlock lets a block and its output stay in a core's second-level cache.
	plainBlock = 256 << 10
	// indexedBlock is for blocks that wait with their index, which is about twice their size.
	indexedBlock = 128 << 10
	// packedBlock gives pieces long enough to compress well, from a program that keeps a quarter.
	packedBlock = 1 << 20
	// readAhead bounds the input between the reader and the outputs, up to about 250 workers.
	readAhead    = 32 << 20
	queuedBlocks = 2
	// longAhead bounds in bytes the blocks that long records have stretched. A longer one goes alone.
	longAhead = 20 << 20
	// paceSteps is into how many steps a second a rate is divided.
	paceSteps = 50
)

// A plan is a Spec that has been checked and has its defaults filled in.
type plan struct {
	Spec
	programs    []*jq.Program       // the main one, then the tees
	targets     []Output            // theirs, and last the rejects
	compression []codec.Compression // of each target
	path        []cut.Step          // Read.Each

	maxRecord  int
	pieceSize  int   // output is handed on when there is this much of it
	grain      int64 // or after this many records, if not 0
	sequential bool  // the main program runs on one machine
	countLines bool  // a program asks for line numbers
}

func newPlan(spec Spec) (plan, error) {
	p := plan{Spec: spec, programs: []*jq.Program{spec.Program}, targets: []Output{spec.Output}}
	for _, tee := range spec.Tees {
		p.programs, p.targets = append(p.programs, tee.Program), append(p.targets, tee.Output)
	}
	if spec.Rejects != nil {
		p.targets = append(p.targets, spec.Rejects.Output)
	}
	if p.Monitor == nil {
		p.Monitor = &Monitor{}
	}
	if p.Stderr == nil {
		p.Stderr = io.Discard
	}
	p.SHA256 = p.SHA256 || p.DigestFiles
	p.Read.Stream = p.Read.Stream && !p.Read.Raw // as in jq
	p.sequential = p.Read.Null || p.Read.Slurp || p.Program.Stateful()
	p.countLines = slices.ContainsFunc(p.programs, (*jq.Program).UsesLine)
	for _, step := range []func() error{p.checkReading, p.checkPrograms, p.checkTargets} {
		if err := step(); err != nil {
			return plan{}, err
		}
	}
	p.chooseSizes()
	return p, nil
}

func (p *plan) checkReading() (err error) {
	// Half the scanner's reach leaves room for the records that share a block with the longest.
	const mostRecord = (scan.MaxText + 1) / 2
	switch read := p.Read; {
	case read.MaxRecord < 0 || read.MaxRecord > mostRecord:
		return usagef("--max-record must be between 1 byte and 1 GiB")
	case read.Each != "" && (read.Raw || read.Stream):
		return usagef("--each cannot be combined with --raw-input or --stream")
	case read.Stream && p.Rejects != nil:
		return usagef("--stream cannot be combined with --rejects: a bad value's first events would already be out")
	case p.Shard != Shard{} && (p.Shard.Index < 1 || p.Shard.Index > p.Shard.Count):
		return usagef("--shard I/N needs an I from 1 to N")
	}
	p.maxRecord = int(cmp.Or(p.Read.MaxRecord, DefaultMaxRecord))
	if err := codec.CheckEncoding(p.Read.Encoding); err != nil {
		return usagef("%v", err)
	}
	if p.Read.Each != "" {
		p.path, err = parsePath(p.Read.Each)
	}
	return err
}

func (p *plan) checkPrograms() error {
	for _, tee := range p.Tees {
		if tee.Program.Stateful() {
			return usagef("the --tee program for %s runs on each record, so it cannot use input, inputs or halt", tee.Output.Name)
		}
	}
	const state = "a program that carries state between records (-n, -s, input, inputs or halt)"
	split := p.Shard.Count > 0 || slices.ContainsFunc(p.Inputs, func(in Input) bool { return in.Range != nil })
	switch {
	case split && p.sequential:
		return usagef("%s needs the whole input, so it cannot run in shards", state)
	case split && p.countLines:
		return usagef("a program that uses input_line_number cannot run in shards: they do not know their first line")
	case p.Resume && p.sequential:
		return usagef("--resume cannot save %s", state)
	case p.Resume && len(p.Recipients) > 0:
		return usagef("--resume cannot continue encrypted output: that would mean keeping its key on disk")
	}
	return nil
}

func (p *plan) checkTargets() error {
	for _, target := range p.targets {
		c := codec.Compression{Format: codec.Format(target.Compress), Level: target.Level}
		if target.Writer == nil {
			format, encrypted := codec.ForName(target.Name)
			if encrypted && len(p.Recipients) == 0 {
				return usagef("%s is named as encrypted, but there is no --encrypt-to RECIPIENT", target.Name)
			}
			c.Format = cmp.Or(c.Format, format)
		}
		c.Format = cmp.Or(c.Format, codec.None)
		if c.Format == codec.None {
			c.Level = 0 // one level serves outputs of which only some are compressed
		}
		if err := c.Check(); err != nil {
			return usagef("%v", err)
		}
		p.compression = append(p.compression, c)
	}
	return nil
}

// packs reports whether any program's output is compressed.
func (p *plan) packs() bool {
	return slices.ContainsFunc(p.compression[:len(p.programs)], func(c codec.Compression) bool { return c.Format != codec.None })
}

func (p *plan) chooseSizes() {
	if p.Workers <= 0 {
		p.Workers = runtime.GOMAXPROCS(0)
	}
	if p.BlockSize <= 0 {
		switch {
		case p.packs() && (p.sequential || len(p.Tees) > 0): // more waits with each block
			p.BlockSize = packedBlock / 2
		case p.packs():
			p.BlockSize = packedBlock
		case p.sequential:
			p.BlockSize = indexedBlock
		default:
			p.BlockSize = plainBlock
		}
		p.BlockSize = min(p.BlockSize, max(readAhead/(2*p.Workers+queuedBlocks+8), 64<<10))
	}
	p.pieceSize = p.BlockSize + p.BlockSize/4
	if p.Rate.Bytes > 0 {
		p.BlockSize = int(min(float64(p.BlockSize), 1+p.Rate.Bytes/paceSteps))
	}
	if p.Rate.Records > 0 {
		// Progress and checkpoints move a block at a time, so one should last well under a second.
		const shortRecord = 4
		p.BlockSize = int(min(float64(p.BlockSize), 1+p.Rate.Records*shortRecord))
		p.grain = int64(min(1<<40, max(1, p.Rate.Records/paceSteps)))
	}
}

// weight is how much of longAhead a block takes while it is on its way.
func (p *plan) weight(b block) int64 {
	if b.Size <= 2*p.BlockSize {
		return 0
	}
	return min(int64(b.Size), longAhead)
}

// walks reports whether records are found by a walk from the start of each input.
func (p *plan) walks() bool { return p.Read.Each != "" || p.Read.Stream }

// parsePath has the engine work out --each's path, so that it is spelled as in any program.
func parsePath(text string) ([]cut.Step, error) {
	refusal := usagef(`--each needs a path of keys and indices, such as ., .features or .pages[0]."the rows", not %q`, text)
	program, err := jq.Compile("path("+strings.TrimSuffix(strings.TrimSpace(text), "[]")+")", jq.Options{})
	if err != nil || program.Stateful() {
		return nil, refusal
	}
	var printed []byte
	machine := program.NewMachine(context.Background(), jq.Host{
		Filename: func() value.Value { return value.Value{} },
		Line:     func() int { return 0 },
		Stderr:   func([]byte) {},
		Emit: func(v value.Value) error {
			if printed != nil {
				return refusal
			}
			printed = value.AppendJSON(nil, v)
			return nil
		},
	})
	var members []json.RawMessage
	if machine.Run(value.Value{}) != nil || json.Unmarshal(printed, &members) != nil {
		return nil, refusal
	}
	path := make([]cut.Step, len(members))
	for i, member := range members {
		if step := &path[i]; member[0] == '"' && json.Unmarshal(member, &step.Key) == nil {
			step.Index = -1
		} else if member[0] == 'n' || json.Unmarshal(member, &step.Index) != nil || step.Index < 0 {
			return nil, refusal
		}
	}
	return path, nil
}
