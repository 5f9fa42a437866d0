package job

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// A place is how far a run that follows files has committed. A run that does not has a nil one.
type place struct {
	file  string // that keeps the position; "" if the main dataset does, or nothing
	store *store.Store
	river *followed

	kept      milestone // the last commit; its position is nil for a new job
	attempted milestone // the last that was begun, which may have come about even if it failed

	earlier []sink.Result // what the outputs had committed when they were last opened
	pause   time.Duration // before the last try of outputs that keep failing
}

// A milestone is a run at one of its commits.
type milestone struct {
	position []byte
	state    eval.State
	outputs  []sink.Result
}

// readFile takes up the position in the file, if there is one.
func (p *place) readFile() error {
	if p.file == "" {
		return nil
	}
	text, err := os.ReadFile(p.file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &fault.InputError{Name: p.file, Err: errors.Unwrap(err)}
	}
	text = bytes.TrimSpace(text)
	if len(text) > 0 {
		p.kept.position = text
	}
	return nil
}

// readDatasets takes up the position of datasets that have just been opened, if they have one.
func (p *place) readDatasets(datasets *lake.Group) error {
	stored := datasets.Position()
	if stored == nil {
		return nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, stored); err != nil {
		return err
	}
	if bytes.Equal(compact.Bytes(), p.attempted.position) && p.moved(p.attempted.position) {
		p.kept = p.attempted
	}
	p.kept.position = compact.Bytes()
	return nil
}

func (p *place) moved(position []byte) bool {
	return p != nil && !bytes.Equal(position, p.kept.position)
}

// save completes the commit that was attempted.
func (p *place) save(ctx context.Context) error {
	position := p.attempted.position
	if p.file != "" && p.moved(position) {
		if err := disk.WriteFile(ctx, p.store.Disk(), p.file, slices.Concat(position, []byte("\n"))); err != nil {
			return fault.Output(p.file, err)
		}
	}
	p.kept, p.pause = p.attempted, 0
	return nil
}

// complete adds to a Result what its outputs and its state do not know.
func (p *place) complete(result *Result) {
	result.Files = 0 // none is ever done
	if p.river != nil {
		result.Unread = p.river.follower.Unread()
	}
	outputs := []*sink.Result{&result.Output}
	for i := range result.Tees {
		outputs = append(outputs, &result.Tees[i])
	}
	if result.RejectsOutput != nil {
		outputs = append(outputs, result.RejectsOutput)
	}
	for i, earlier := range p.earlier {
		outputs[i].Size += earlier.Size
		outputs[i].Records += earlier.Records
	}
}
