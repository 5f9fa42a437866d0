package ndjson_test

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
)

// The types that Decode and Encode are compared with encoding/json on. They share
// a few names, so that random keys hit often.

type scalars struct {
	A int8
	B uint16 `json:"b,omitempty"`
	C float32
	D float64 `json:"d,omitzero"`
	E bool
	F string `json:",omitempty"`
	G int64
	H uint64
	K json.Number `json:"k,omitempty"`
	S uintptr
}

// plainFields are those that are stored by their offsets, here also through an embedded struct.
type plainFields struct {
	A int32
	B int
	C bool
	plainInner
	G float64
	H label
}

type plainInner struct {
	D int64
	E string
}

type label string

//nolint:staticcheck // the odd tags are what is tested
type tags struct {
	A      int    `json:"-"`
	Dash   int    `json:"-,"`
	B      int    `json:"b,string"`
	C      *uint8 `json:"d'"`
	Lower  string `json:"e"`
	Upper  string `json:"E"`
	Kelvin any    `json:"\u212a,omitempty"` // the Kelvin sign folds to k
	Accent []int  `json:"é <,omitempty,omitzero"`
	H      uint8  `json:",string,omitempty"`
	s      int    //nolint:unused // must be ignored
}

//nolint:staticcheck // the odd tags are what is tested
type quoted struct {
	A bool    `json:",string"`
	B float64 `json:",string"`
	C string  `json:",string"`
	D *int    `json:",string"`
	E []int   `json:",string"`
}

type containers struct {
	A []int
	B [2]*int
	C map[string]scalars
	D map[int8]string `json:",omitempty"`
	E **string
	F []byte
	G any
	H *containers
	K []map[string]any
	S [][1]struct{ A, B int } `json:",omitempty"`
}

type (
	Leaf   struct{ G, H int }
	Shared struct {
		*Leaf
		F int
	}
	Left struct {
		Shared
		A, B, C int
	}
	Right struct {
		*Shared
		*embedding
		A, B int
		X    int `json:"C"`
	}
	hidden    struct{ D int }
	hiddenPtr struct{ E int }
	K         []int
	embedding struct {
		Left
		*Right
		hidden
		*hiddenPtr
		K
		A string
	}
	taggedEmbedding struct {
		hidden `json:"a"`
		*Leaf  `json:"b"`
	}
)

// verbatim keeps the slice that it is given.
type verbatim struct{ text []byte }

func (v *verbatim) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case "true":
		return errors.New("not that")
	case "false":
		return json.Unmarshal(text, new(int))
	}
	v.text = text
	return nil
}

func (v *verbatim) MarshalJSON() ([]byte, error) {
	if len(v.text) == 1 {
		return nil, errors.New("too short")
	}
	return fmt.Appendf(nil, "[ %s ]", v.text), nil
}

type shout string

func (s *shout) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("silence")
	}
	*s += shout(strings.ToUpper(string(text)))
	return nil
}

func (s shout) MarshalText() ([]byte, error) { return []byte(s + "!"), nil }
func (s shout) IsZero() bool                 { return len(s) < 2 }

type letters []byte

func (l *letters) UnmarshalText(text []byte) error { *l = text; return nil }

type methods struct {
	A verbatim
	B *verbatim
	C shout
	D *shout
	E map[shout]int
	F json.RawMessage `json:",omitempty"`
	G time.Time       `json:",omitzero"`
	H map[string]verbatim
	K letters
	S netip.Addr
}

type verbatimPointer *verbatim

type oddities struct {
	A struct{ verbatim }
	B *struct{ verbatim }
	C verbatimPointer
	D fmt.Stringer
	E encoding.TextMarshaler
	F map[float64]int `json:",omitempty"`
	G struct {
		A shout `json:",omitzero"`
	}
	H []shout
	K *time.Time
}

type tree []tree
