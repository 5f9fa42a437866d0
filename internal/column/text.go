package column

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var kindNames = [...]string{
	"null", "boolean", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float", "double",
	"decimal", "string", "enum", "date", "time", "timestamp", "int96", "uuid", "binary", "bson", "geometry", "geography",
	"interval", "json", "list", "map", "struct",
}

func (k Kind) String() string { return kindNames[k] }

// MarshalText gives the name of k.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads the name of a kind.
func (k *Kind) UnmarshalText(name []byte) error {
	i := slices.Index(kindNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("%q is not a type of column", name)
	}
	*k = Kind(i)
	return nil
}

var unitNames = [...]string{Millis: "ms", Micros: "us", Nanos: "ns"}

// String spells t as [Parse] reads it: "decimal(9,2)", "timestamp(ms,local)", "struct<tags:list<string>>".
func (t *Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case Time, Timestamp:
		if !t.UTC {
			return fmt.Sprintf("%s(%s,local)", t.Kind, unitNames[t.Unit])
		} else if t.Unit != Micros {
			return fmt.Sprintf("%s(%s)", t.Kind, unitNames[t.Unit])
		}
	case Binary:
		if t.Length > 0 {
			return fmt.Sprintf("binary(%d)", t.Length)
		}
	case List:
		return fmt.Sprintf("list<%s>", t.Elem)
	case Map:
		return fmt.Sprintf("map<%s,%s>", t.Key, t.Elem)
	case Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			name := f.Name
			if name == "" || wordLength(name) < len(name) {
				name = strconv.Quote(name)
			}
			fields[i] = name + ":" + f.Type.String()
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	default:
	}
	return t.Kind.String()
}

// Parse reads a type as [Type.String] spells it. A plain "timestamp" is in UTC, to the microsecond.
func Parse(text string) (*Type, error) {
	p := parser{rest: text}
	t := p.readType(0)
	if p.failed || strings.TrimSpace(p.rest) != "" {
		return nil, fmt.Errorf("%q is not a type: one of string, boolean, int8, int16, int32, int64, float, double, "+
			"decimal(P,S) with up to %d digits, date, timestamp, binary or json", text, MaxPrecision)
	}
	return t, nil
}

// A parser reads a type from the start of rest.
type parser struct {
	rest   string
	failed bool
}

func (p *parser) readType(depth int) *Type {
	const maxDepth = 64
	t := new(Type)
	p.require(t.Kind.UnmarshalText([]byte(strings.ToLower(p.word()))) == nil && depth < maxDepth)
	if p.failed {
		return t
	}
	switch t.Kind {
	case Decimal:
		p.require(p.take("("))
		t.Precision = p.number()
		if p.take(",") {
			t.Scale = p.number()
		}
		p.require(p.take(")") && t.Precision >= max(t.Scale, 1) && t.Precision <= MaxPrecision)
	case Time, Timestamp:
		t.Unit, t.UTC = Micros, true
		if p.take("(") {
			t.Unit = slices.Index(unitNames[:], p.word())
			t.UTC = !p.take(",")
			p.require(t.Unit > 0 && (t.UTC || p.word() == "local") && p.take(")"))
		}
	case Binary:
		if p.take("(") {
			t.Length = p.number()
			p.require(p.take(")"))
		}
	case List, Map, Struct:
		p.require(p.take("<"))
		p.readChildren(t, depth+1)
		p.require(p.take(">"))
	default:
	}
	return t
}

func (p *parser) readChildren(t *Type, depth int) {
	if t.Kind == Map {
		t.Key = p.readType(depth)
		p.require(p.take(",") && t.Key.Kind.IsLeaf())
	}
	if t.Kind != Struct {
		t.Elem = p.readType(depth)
		return
	}
	for more := true; more && !p.failed; more = p.take(",") {
		name := p.name()
		p.require(p.take(":") && t.Field(name) == nil)
		t.Fields = append(t.Fields, Field{name, p.readType(depth)})
	}
}

func (p *parser) require(holds bool) { p.failed = p.failed || !holds }

func (p *parser) take(mark string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), mark)
	return found
}

func (p *parser) word() string {
	rest := strings.TrimSpace(p.rest)
	p.rest = rest[wordLength(rest):]
	return rest[:wordLength(rest)]
}

func (p *parser) name() string {
	quoted, err := strconv.QuotedPrefix(strings.TrimSpace(p.rest))
	if err != nil {
		return p.word()
	}
	p.take(quoted)
	name, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
	return name
}

func (p *parser) number() int {
	n, err := strconv.ParseUint(p.word(), 10, 24)
	p.require(err == nil)
	return int(n)
}

func wordLength(text string) int {
	return len(text) - len(strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"))
}
