package jq

import (
	"os"
	"path/filepath"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

func (m *Machine) filename(value.Value, []value.Value) (value.Value, error) {
	if m.host.Filename == nil {
		return value.Value{}, nil
	}
	return m.host.Filename(), nil
}

func (m *Machine) lineNumber(value.Value, []value.Value) (value.Value, error) {
	if m.host.Line == nil {
		return value.Int(0), nil
	}
	return value.Int(int64(m.host.Line())), nil
}

func (m *Machine) say(text []byte) {
	if m.host.Stderr != nil {
		m.host.Stderr(text)
	}
}

func (m *Machine) debug(in value.Value, _ []value.Value) (value.Value, error) {
	m.say(append(value.AppendJSON([]byte(`["DEBUG:",`), in), "]\n"...))
	return in, nil
}

func (m *Machine) stderr(in value.Value, _ []value.Value) (value.Value, error) {
	m.say(in.AppendText(nil))
	return in, nil
}

func (m *Machine) halt(in value.Value, _ []value.Value) (value.Value, error) { return in, &Halt{} }

func (m *Machine) haltError(in value.Value, args []value.Value) (value.Value, error) {
	h := &Halt{Code: 5, Value: new(value.Keep(in))}
	if len(args) > 0 {
		if args[0].Kind() != value.KindNumber {
			return in, value.Errorf("%s halt_error/1: number required", value.Describe(in))
		}
		h.Code = int(args[0].Float())
	}
	if in.Kind() != value.KindNull {
		h.Message = in.AppendText(nil)
		if in.Kind() != value.KindString {
			h.Message = append(h.Message, '\n')
		}
	}
	return in, h
}

func (m *Machine) moduleMeta(in value.Value, _ []value.Value) (value.Value, error) {
	if in.Kind() != value.KindString {
		return in, value.Errorf("modulemeta input module name must be a string")
	}
	meta, err := m.program.config.Describe(m.arena.Str(in))
	if err != nil {
		return in, value.Errorf("%v", err)
	}
	return meta, nil
}

func (p *Program) searchList() value.Value {
	var folders []value.Value
	for _, folder := range p.options.Search {
		folders = append(folders, value.String(folder))
	}
	return value.ArrayOf(folders)
}

// origin and folder tell where things are only to a program that may read modules.

func (p *Program) origin() value.Value {
	if !p.options.Modules {
		return value.Value{}
	}
	return value.String(syntax.Origin())
}

func (p *Program) folder() value.Value {
	if !p.options.Modules {
		return value.Value{}
	}
	if dir := p.options.Dir; filepath.IsAbs(dir) {
		return value.String(dir)
	}
	here, _ := os.Getwd()
	return value.String(filepath.Join(here, p.options.Dir))
}
