package format

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
)

// A Path leads from a value to an array in it, by keys and indices.
type Path struct {
	text  string
	steps []cut.Step
}

// ParsePath has the engine work out the path of --each, so that it is spelled as in any program.
func ParsePath(text string) (*Path, error) {
	refusal := fault.Usagef(`%v needs a path of keys and indices, such as ., .features or .pages[0]."the rows", not %q`, option.Each, text)
	program, err := jq.Compile("path("+strings.TrimSuffix(strings.TrimSpace(text), "[]")+")", jq.Options{})
	if err != nil || program.Stateful() {
		return nil, refusal
	}
	var printed []byte
	machine := program.NewMachine(context.Background(), jq.Host{Emit: func(v value.Value) error {
		if printed != nil {
			return refusal
		}
		printed = value.AppendJSON(nil, v)
		return nil
	}})
	var members []json.RawMessage
	if machine.Run(value.Value{}) != nil || json.Unmarshal(printed, &members) != nil {
		return nil, refusal
	}
	path := &Path{text: text}
	for _, member := range members {
		step, ok := parseStep(member)
		if !ok {
			return nil, refusal
		}
		path.steps = append(path.steps, step)
	}
	return path, nil
}

// missing is the fault of a value in which p leads to no array.
func (p *Path) missing() error { return errors.New("there is no array at " + p.text) }

func parseStep(member json.RawMessage) (step cut.Step, ok bool) {
	if member[0] == '"' {
		step.Index = -1
		err := json.Unmarshal(member, &step.Key)
		return step, err == nil
	}
	err := json.Unmarshal(member, &step.Index)
	return step, err == nil && string(member) != "null" && step.Index >= 0
}
