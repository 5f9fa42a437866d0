// Package jq runs programs in the language of jq 1.8 on JSON text, with the engine of the weir command.
//
// [Compile] a program once. Then [Program.Apply] it to single records from any number of goroutines, or
// pass a stream of records through [Program.Transform]. Records and results are bytes: nothing is
// decoded into Go values, and a part of a record that the program does not touch is only copied.
//
// A program sees its record and its variables. The environment and files are closed to it unless
// [Options] opens them, so a service can run programs that its users wrote. Give such a program a
// context with a deadline. Its memory is not limited, and one step, such as printing a huge value, is
// not interrupted, so a program that may be hostile belongs in a process with a limit on memory.
//
// Each record stands alone: input and inputs find no other, and halt ends only that record's results.
package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	engine "github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// maxSource bounds the time and the stack that compiling can take.
const maxSource = 64 << 10

// Options say what a program can see besides its record. With the zero Options that is nothing.
type Options struct {
	// Vars are the program's variables, by name without the $. Each is what [encoding/json.Marshal]
	// makes of it when the program is compiled, so JSON text is given as a [encoding/json.RawMessage].
	Vars map[string]any

	// Env is the NAME=value pairs that $ENV and env show, such as those of [os.Environ].
	Env []string

	// ModuleDirs are the folders in which import and include search. Naming any opens files: a
	// program can also name a folder itself, and so read any .jq or .json file that the process can.
	ModuleDirs []string

	// Debug takes each message of debug and stderr, which are otherwise dropped. The message is
	// valid during the call. Debug is called on the goroutine that runs the program, so on several at once.
	Debug func(message []byte)
}

// A Program is compiled, and safe on any goroutine.
type Program struct {
	compiled *engine.Program
	wanted   scan.Selection // of each record
	debug    func([]byte)
	runners  sync.Pool
}

// Compile checks a program of up to 64 KiB, and reads the modules that it names. A fault in the text
// of either is a [*CompileError].
func Compile(source string, o Options) (*Program, error) {
	if len(source) > maxSource {
		return nil, &CompileError{Message: "the program is longer than 64 KiB"}
	}
	named, err := variables(o.Vars)
	if err != nil {
		return nil, err
	}
	compiled, err := engine.Compile(source, engine.Options{
		Named: named, Env: slices.Clone(o.Env),
		Modules: len(o.ModuleDirs) > 0, Search: append([]string{}, o.ModuleDirs...), NoHomeFile: true,
	})
	if bad, ok := errors.AsType[*engine.CompileError](err); ok {
		line, column := bad.Position()
		return nil, &CompileError{File: bad.File, Line: line, Column: column, Message: bad.Message}
	} else if err != nil {
		return nil, err
	}
	return &Program{compiled: compiled, wanted: reach.Union(reach.Surface(), compiled.Needs().Input), debug: o.Debug}, nil
}

func variables(vars map[string]any) ([]value.Member, error) {
	var named []value.Member
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		text, err := json.Marshal(vars[name])
		if err != nil {
			return nil, fmt.Errorf("$%s: %w", name, err)
		}
		v, err := value.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("$%s: %s", name, err.Error())
		}
		named = append(named, value.Member{Key: name, Value: v})
	}
	return named, nil
}
