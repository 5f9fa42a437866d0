package jq

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A Carry takes the state of the foreach with which a program Streams from one Machine to the next,
// which may be in another process.
type Carry struct {
	from *value.Value // nil: the program's own start
	node *syntax.Node
	fold *fold
}

// NewCarry returns the Carry for one Machine, which continues from what Save has returned, or with ""
// starts as the program says.
func NewCarry(saved string) (*Carry, error) {
	if saved == "" {
		return new(Carry), nil
	}
	v, err := value.Parse([]byte(saved))
	if err != nil {
		return nil, fmt.Errorf("the saved state of foreach is damaged: %w", err)
	}
	return &Carry{from: new(value.Share(value.Keep(restoreExactly(new(value.Arena), v))))}, nil
}

// Save returns the state as JSON, or "" if the program has none. Call it from within Host.Input.
func (c *Carry) Save() string {
	if c.fold == nil {
		return ""
	}
	return string(appendExactly(new(value.Arena), nil, c.fold.state))
}

// attach makes f the fold that is carried, if it has been compiled from the program's leading foreach.
func (c *Carry) attach(n *syntax.Node, f *fold) {
	if c == nil || n != c.node {
		return
	}
	c.fold = f
	if c.from != nil {
		f.start = code{one: func(in value.Value) (value.Value, error) {
			f.state = *c.from
			return in, nil
		}}
	}
}

// escape begins a string of a saved state that stands for a computed number. JSON has no NaN or infinity,
// and a number that is read from it keeps its spelling, as a computed one must not. A real string that
// begins with escape gets a second one. This is a stored format.
const escape = "\x00"

func appendExactly(a *value.Arena, dst []byte, v value.Value) []byte {
	switch kind := v.Kind(); kind {
	case value.KindNumber:
		_, spelled := v.Spelling()
		f := v.Float()
		plain := f == math.Trunc(f) && math.Abs(f) < 1e15 && (f != 0 || !math.Signbit(f))
		if !spelled && !plain {
			v = value.String(escape + strconv.FormatFloat(f, 'g', -1, 64))
		}
	case value.KindString:
		if strings.HasPrefix(a.Str(v), escape) {
			v = value.String(escape + a.Str(v))
		}
	case value.KindArray, value.KindObject:
		brackets := "[]"
		if kind == value.KindObject {
			brackets = "{}"
		}
		dst = append(dst, brackets[0])
		for children, comma := v.Children(), ""; children.Next(); comma = "," {
			dst = append(dst, comma...)
			if kind == value.KindObject {
				dst = append(value.AppendJSON(dst, value.String(children.Key(a))), ':')
			}
			dst = appendExactly(a, dst, children.Value())
		}
		return append(dst, brackets[1])
	}
	return value.AppendJSON(dst, v)
}

// restoreExactly undoes appendExactly.
func restoreExactly(a *value.Arena, v value.Value) value.Value {
	switch v.Kind() {
	case value.KindString:
		rest, escaped := strings.CutPrefix(a.Str(v), escape)
		if f, err := strconv.ParseFloat(rest, 64); escaped && err == nil {
			return value.Float(f)
		}
		return value.String(rest)
	case value.KindArray:
		var items []value.Value
		for children := v.Children(); children.Next(); {
			items = append(items, restoreExactly(a, children.Value()))
		}
		return value.ArrayOf(items)
	case value.KindObject:
		var members []value.Member
		for children := v.Children(); children.Next(); {
			members = append(members, value.Member{Key: children.Key(a), Value: restoreExactly(a, children.Value())})
		}
		return value.ObjectOf(members...)
	}
	return v
}
