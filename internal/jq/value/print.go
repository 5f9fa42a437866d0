package value

import (
	"unicode/utf8"
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

var words = [...]string{tagNull: "null", tagFalse: "false", tagTrue: "true"}

// AppendJSON appends v as jq -c prints it.
func AppendJSON(dst []byte, v Value) []byte { return appendJSON(dst, v, 0) }

func appendJSON(dst []byte, v Value, depth int) []byte {
	switch v.t & (rankMask | encoded | clean) {
	case tagString | clean, tagString | clean | encoded:
		return append(append(append(dst, '"'), v.text()...), '"')
	case tagString:
		return appendQuoted(dst, v.text())
	case tagString | encoded:
		return appendRespelled(dst, Bytes(v.text()))
	case tagNumber, tagNumber | encoded | clean:
		return appendNumber(dst, v)
	case tagArray | encoded | clean, tagObject | encoded | clean:
		e := v.entry()
		return append(dst, v.doc().Text[e.Start:e.End]...)
	case tagArray | encoded, tagObject | encoded:
		return appendTape(dst, v.doc(), uint32(v.n))
	case tagArray:
		dst = append(dst, '[')
		for i, item := range v.list().items {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(dst, item, deeper(depth))
		}
		return append(dst, ']')
	case tagObject:
		if o := v.unflattened(); o.isPatched {
			return appendPatched(dst, o.patches(), deeper(depth))
		}
		return appendObject(dst, v.unflattened(), deeper(depth))
	}
	return append(dst, words[v.rank()]...)
}

func appendObject(dst []byte, o *object, depth int) []byte {
	dst = append(dst, '{')
	for members := o.live(); len(members) > 0; {
		dst, members = appendShortMembers(dst, members)
		if len(members) == 0 {
			break
		}
		m := &members[0]
		switch n, size := len(dst), len(m.Key)+keyMarks; {
		case !m.quoted:
			dst = append(appendQuoted(dst, m.Key), ':')
		case size <= shortText && n+shortText < cap(dst):
			dst = dst[:n+size]
			copyKey(unsafe.Pointer(&dst[n]), m.source(), uintptr(size))
		default:
			dst = append(dst, unsafe.Slice((*byte)(m.source()), size)...)
		}
		dst, members = append(appendJSON(dst, m.Value, depth), ','), members[1:]
	}
	return closeWith(dst, '}')
}

func (m *Member) source() unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.StringData(m.Key)), -1)
}

// appendTape prints a container whose text has white space, or something else that jq would print differently.
func appendTape(dst []byte, d *scan.Doc, at uint32) []byte {
	e := &d.Tape[at]
	return closeWith(appendChildren(append(dst, d.Text[e.Start]), d, at+1, at+e.Span), d.Text[e.End-1])
}

// closeWith ends a container whose children, if it has any, were each printed with a comma after them.
func closeWith(dst []byte, bracket byte) []byte {
	if last := &dst[len(dst)-1]; *last == ',' {
		*last = bracket
		return dst
	}
	return append(dst, bracket)
}

// appendChildren prints the children of such a container from one place to another, each with a comma after it.
func appendChildren(dst []byte, d *scan.Doc, from, end uint32) []byte {
	within := nesting{end: end}
	for i := from; ; {
		dst, i = within.appendShortChildren(dst, d, i, end)
		if i == within.end && within.depth == 0 {
			return dst
		} else if i == within.end {
			dst = append(closeWith(dst, within.leave()), ',')
			continue
		}
		e := &d.Tape[i]
		key := e.Start - e.KeyBack
		switch {
		case e.Flags&scan.KeyEscaped != 0:
			dst = append(appendRespelled(dst, d.Key(e)), ':')
		case e.KeyBack > 0:
			dst = append(append(dst, d.Text[key-1:key+e.KeyLen+1]...), ':')
		}
		switch {
		case e.Kind >= scan.Array:
			dst = appendTape(dst, d, i)
		case e.Flags&scan.Dirty == 0:
			dst = append(dst, d.Text[e.Start:e.End]...)
		default:
			dst = appendJSON(dst, onTape(d, i, 0), 0)
		}
		dst, i = append(dst, ','), i+e.Span
	}
}

func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		n := scan.Plain(Bytes(s))
		dst = append(dst, s[:n]...)
		if n == len(s) {
			return append(dst, '"')
		}
		dst, s = appendCharacter(dst, rune(s[n])), s[n+1:]
	}
}

// appendRespelled quotes a string that is given with escapes, using jq's instead.
func appendRespelled(dst, s []byte) []byte {
	dst = append(dst, '"')
	for {
		n := scan.Plain(s)
		dst = append(dst, s[:n]...)
		if n == len(s) {
			return append(dst, '"')
		}
		r, rest := rune(s[n]), s[n+1:]
		if r == '\\' {
			r, rest = scan.Escape(s[n:])
		}
		dst, s = appendCharacter(dst, r), rest
	}
}

var shortEscapes = [...]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendCharacter(dst []byte, r rune) []byte {
	switch {
	case int(r) < len(shortEscapes) && shortEscapes[r] != 0:
		return append(dst, '\\', shortEscapes[r])
	case r < ' ' || r == 0x7f:
		return appendUnit(dst, r)
	}
	return utf8.AppendRune(dst, r)
}

func appendUnit(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

func (v Value) brackets() (open, shut byte) {
	if v.rank() == tagArray {
		return '[', ']'
	}
	return '{', '}'
}
