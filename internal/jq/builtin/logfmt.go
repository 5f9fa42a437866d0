package builtin

import "github.com/weir-streams/weir/internal/jq/value"

// fromLogfmt parses pairs such as at=info msg="a b" dry. Of two values for a key, the last counts.
func fromLogfmt(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	const parser, usualPairs = "fromlogfmt", 12
	line, err := lineOf(a, in, parser)
	if err != nil {
		return value.Value{}, err
	}
	pairs := pairList{members: a.Fields(usualPairs)}
	for rest := line; ; {
		for rest != "" && rest[0] <= ' ' {
			rest = rest[1:]
		}
		if rest == "" {
			return pairs.object(a), nil
		}
		n := 0
		for n < len(rest) && rest[n] > ' ' && rest[n] != '=' && rest[n] != '"' {
			n++
		}
		key, v := rest[:n], value.Bool(true)
		rest = rest[n:]
		switch {
		case n == 0:
			return expected(parser, line, rest, "a key")
		case rest == "" || rest[0] <= ' ':
		case rest[0] != '=':
			return expected(parser, line, rest, "= or a space")
		case len(rest) > 1 && rest[1] == '"':
			inside, after, closed := cutQuoted(rest[1:])
			if !closed {
				return expected(parser, line, rest[1:], "a value whose quote is closed")
			} else if after != "" && after[0] > ' ' {
				return expected(parser, line, after, "a space after the quoted value")
			}
			v, rest = value.String(unescaped(a, inside)), after
		default:
			for n = 1; n < len(rest) && rest[n] > ' '; {
				n++
			}
			v, rest = value.String(rest[1:n]), rest[n:]
		}
		pairs.add(a, key, v)
	}
}

// A pairList gathers the members of an object, among which a key seldom comes twice.
type pairList struct {
	members   []value.Member
	seen      [4]uint64 // has a bit for a hash of each key
	mayRepeat bool
}

func (l *pairList) add(a *value.Arena, key string, v value.Value) {
	hash := byte(len(key))*53 + key[0]*7 + key[len(key)/2]*19 + key[len(key)-1]
	l.mayRepeat = l.mayRepeat || l.seen[hash/64]&(1<<(hash%64)) != 0
	l.seen[hash/64] |= 1 << (hash % 64)
	n := len(l.members)
	if n == cap(l.members) {
		l.members = append(a.Fields(2*n), l.members...)
	}
	l.members = l.members[:n+1]
	l.members[n] = value.Member{Key: key, Value: v}
}

func (l *pairList) object(a *value.Arena) value.Value {
	if !l.mayRepeat {
		return a.Object(l.members)
	}
	object := a.NewObject(len(l.members))
	for _, m := range l.members {
		object = a.Set(object, m.Key, m.Value)
	}
	return object
}
