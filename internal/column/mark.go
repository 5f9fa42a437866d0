package column

import (
	"encoding/json"
	"hash/crc32"
	"sync"
)

// A Mark stands for a Type in 32 bits, so that a value can carry the type of the column that it was
// read from. The zero Mark stands for none.
//
// Its low bits are the Kind. Most leaves have their parameters in the others, so that any process
// understands them. Any other type is registered under a hash of itself, and a process that has not
// met that type takes its Mark for none.
type Mark uint32

const (
	kindBits        = 5
	registered Mark = 1 << kindBits
	fieldBits       = 13 // for each of two parameters
	fieldMask       = 1<<fieldBits - 1

	// DoubleMark is the Mark of a Double.
	DoubleMark = Mark(Double)

	// maxRegistered bounds the bytes of the types that a process remembers, since a server may be sent any number.
	maxRegistered = 32 << 20
)

var registry struct {
	sync.RWMutex
	types map[Mark]*Type
	size  int
}

// Kind returns that of the type that m stands for.
func (m Mark) Kind() Kind { return Kind(m & (1<<kindBits - 1)) }

// HasFractions reports whether m stands for a float, or for a Decimal with digits after the point.
func (m Mark) HasFractions() bool {
	return m.Kind().IsFloat() || m.Kind() == Decimal && m>>(kindBits+1+fieldBits) != 0
}

// Mark returns the Mark of t. Any goroutine may call it.
func (t *Type) Mark() Mark {
	first, second := t.Precision+t.Unit+t.Length, t.Scale
	if t.UTC {
		second = 1
	}
	if t.Kind.IsLeaf() && t.Geo == nil && t.CRS == "" && t.Edges == 0 && max(first, second) <= fieldMask {
		return Mark(t.Kind) | Mark(first|second<<fieldBits)<<(kindBits+1)
	}
	text, _ := json.Marshal(t) // a Type holds nothing that JSON lacks
	registry.Lock()
	defer registry.Unlock()
	m := Mark(t.Kind) | registered | Mark(crc32.ChecksumIEEE(text))<<(kindBits+1)
	for ; registry.types[m] != nil; m += 1 << (kindBits + 1) {
		if registry.types[m].Equal(t) {
			return m
		}
	}
	if registry.size+len(text) > maxRegistered {
		return 0
	}
	if registry.types == nil {
		registry.types = map[Mark]*Type{}
	}
	registry.types[m], registry.size = t, registry.size+len(text)
	return m
}

// Type returns the type that m stands for, or nil.
func (m Mark) Type() *Type {
	if m&registered != 0 {
		registry.RLock()
		defer registry.RUnlock()
		return registry.types[m]
	}
	t := &Type{Kind: m.Kind()}
	first, second := int(m>>(kindBits+1))&fieldMask, int(m>>(kindBits+1+fieldBits))
	switch t.Kind {
	case Null:
		return nil
	case Decimal:
		t.Precision, t.Scale = first, second
	case Time, Timestamp:
		t.Unit, t.UTC = first, second != 0
	case Binary:
		t.Length = first
	default:
	}
	return t
}
