package value

import (
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxString is the length of the longest string that an operator makes.
const maxString = math.MaxInt32

func operandError(x, y Value, verb string) error {
	return Errorf("%s and %s cannot be %s", Describe(x), Describe(y), verb)
}

func bothNumbers(x, y Value) bool { return x.rank() == tagNumber && y.rank() == tagNumber }

// keepsDigits reports whether f, the result of an operation with the left operand x, has lost no
// digit of an integer. Two large integers can have a small difference.
func keepsDigits(f, x float64) bool { return math.Abs(f)+math.Abs(x) < maxExact }

// exactOrFloat returns f, the result of an operation on two parsed numbers, unless they are
// integers and an int64 can hold the exact one.
func exactOrFloat(f float64, x, y Value, exact func(i, j int64) (int64, bool)) Value {
	i, okX := x.Int()
	j, okY := y.Int()
	if k, ok := exact(i, j); ok && okX && okY && (k != 0 || !math.Signbit(f)) {
		return Int(k)
	}
	return Float(f)
}

func addExact(i, j int64) (int64, bool)      { return i + j, (i+j > i) == (j > 0) }
func subtractExact(i, j int64) (int64, bool) { return i - j, (i-j < i) == (j > 0) }

func multiplyExact(i, j int64) (int64, bool) {
	high, low := bits.Mul64(uint64(i), uint64(j))
	signedHigh := int64(high) - i>>63&j - j>>63&i
	return int64(low), signedHigh == int64(low)>>63
}

// Add returns x + y.
func (a *Arena) Add(x, y Value) (Value, error) { return a.Extend(Share(x), y) }

// Extend is Add as an edit: x itself may change if it came from another edit.
func (a *Arena) Extend(x, y Value) (Value, error) {
	switch {
	case bothNumbers(x, y):
		from := (x.t | y.t) & fractional
		x, y = x.parsed(), y.parsed()
		if k, ok := addExact(int64(x.n), int64(y.n)); ok && x.t&y.t&integer != 0 {
			return Int(k).with(from), nil
		}
		return addParsed(x, y).with(from), nil
	case x.rank() == tagNull:
		return Share(y), nil
	case y.rank() == tagNull:
		return x, nil
	case x.rank() != y.rank():
	case x.rank() == tagString:
		if x.n+y.n > maxString {
			return Value{}, Errorf("String too long")
		}
		return a.concat(x, a.Str(y)), nil
	case x.rank() == tagArray:
		x = a.own(x, a.Len(y))
		for c := y.Children(); c.Next(); {
			a.push(x.list(), Share(c.Value()))
		}
		return x, nil
	case x.rank() == tagObject:
		x = a.own(x, a.Len(y))
		for c := y.Children(); c.Next(); {
			a.Set(x, c.Key(a), c.Value())
		}
		return x, nil
	}
	return Value{}, operandError(x, y, "added")
}

// addParsed adds two parsed numbers, unless they are integers whose sum is one too.
func addParsed(x, y Value) Value {
	f := x.float() + y.float()
	if keepsDigits(f, x.float()) {
		return Float(f)
	}
	return exactOrFloat(f, x, y, addExact)
}

// Subtract returns x - y.
func (a *Arena) Subtract(x, y Value) (Value, error) {
	switch {
	case bothNumbers(x, y):
		from := (x.t | y.t) & fractional
		x, y = x.parsed(), y.parsed()
		f := x.float() - y.float()
		if keepsDigits(f, x.float()) {
			return Float(f).with(from), nil
		}
		return exactOrFloat(f, x, y, subtractExact).with(from), nil
	case x.rank() != tagArray || y.rank() != tagArray:
		return Value{}, operandError(x, y, "subtracted")
	}
	unwanted, rest := a.Items(y), a.Values(a.Len(x))
	for c := x.Children(); c.Next(); {
		if v := c.Value(); !slices.ContainsFunc(unwanted, func(u Value) bool { return a.Equal(u, v) }) {
			rest = append(rest, v)
		}
	}
	return a.Array(rest), nil
}

// Multiply returns x * y.
func (a *Arena) Multiply(x, y Value) (Value, error) { return a.Scale(Share(x), y) }

// Scale is Multiply as an edit.
func (a *Arena) Scale(x, y Value) (Value, error) {
	switch {
	case bothNumbers(x, y):
		from := (x.t | y.t) & fractional
		x, y = x.parsed(), y.parsed()
		f := x.float() * y.float()
		if keepsDigits(f, x.float()) {
			return Float(f).with(from), nil
		}
		return exactOrFloat(f, x, y, multiplyExact).with(from), nil
	case x.rank() == tagString && y.rank() == tagNumber:
		return repeat(a.Str(x), y.Float())
	case x.rank() == tagNumber && y.rank() == tagString:
		return repeat(a.Str(y), x.Float())
	case x.rank() == tagObject && y.rank() == tagObject:
		return a.merge(x, y, 0), nil
	}
	return Value{}, operandError(x, y, "multiplied")
}

func repeat(s string, times float64) (Value, error) {
	if !(times >= 0) {
		return Value{}, nil
	}
	n := int(min(times, maxString))
	if n*len(s) >= maxString {
		return Value{}, Errorf("Repeat string result too long")
	}
	return String(strings.Repeat(s, n)), nil
}

func (a *Arena) merge(x, y Value, depth int) Value {
	x = a.own(x, a.Len(y))
	for c := y.Children(); c.Next(); {
		key, v := c.Key(a), c.Value()
		if old, _ := a.Get(x, key); old.rank() == tagObject && v.rank() == tagObject {
			v = a.merge(old, v, deeper(depth))
		} else {
			Share(v)
		}
		a.put(x.unflattened(), a.slot(x.unflattened(), key, nil), key, v)
	}
	return x
}

// Divide returns x / y.
func (a *Arena) Divide(x, y Value) (Value, error) {
	switch {
	case bothNumbers(x, y):
		divisor := y.parsed().float()
		if divisor == 0 {
			return Value{}, operandError(x, y, "divided because the divisor is zero")
		}
		return Float(x.parsed().float() / divisor).with((x.t | y.t) & fractional), nil
	case x.rank() == tagString && y.rank() == tagString:
		return a.Split(a.Str(x), a.Str(y)), nil
	}
	return Value{}, operandError(x, y, "divided")
}

// Split cuts s at each sep, or into characters if sep is empty. The empty string has no parts.
func (a *Arena) Split(s, sep string) Value {
	var parts []Value
	for more := s != ""; more; {
		var part string
		if sep == "" {
			_, size := utf8.DecodeRuneInString(s)
			part, s, more = s[:size], s[size:], size < len(s)
		} else {
			part, s, more = strings.Cut(s, sep)
		}
		parts = a.Append(parts, String(part))
	}
	return a.Array(parts)
}

// Remainder returns x % y, of their integer parts.
func (a *Arena) Remainder(x, y Value) (Value, error) {
	if !bothNumbers(x, y) {
		return Value{}, operandError(x, y, "divided (remainder)")
	}
	p, q := x.parsed(), y.parsed()
	if math.IsNaN(p.float()) || math.IsNaN(q.float()) {
		return Float(math.NaN()), nil
	}
	divisor := q.truncated()
	if divisor == 0 {
		return Value{}, operandError(x, y, "divided (remainder) because the divisor is zero")
	}
	return Int(p.truncated() % divisor), nil
}

// truncated returns the integer part of a number, or the nearest int64 to it.
func (v Value) truncated() int64 {
	v = v.parsed()
	if v.t&integer != 0 {
		return int64(v.n)
	}
	return clamp(v.float())
}

// Negate returns -v. A literal keeps its digits.
func (a *Arena) Negate(v Value) (Value, error) {
	switch {
	case v.rank() != tagNumber:
		return Value{}, Errorf("%s cannot be negated", Describe(v))
	case v.t&encoded != 0 && (v.text()[0] == '-' || strings.Trim(v.text(), "0.") == ""):
		return Literal(strings.TrimPrefix(v.text(), "-")).ComputedFrom(v), nil
	case v.t&encoded != 0:
		return Literal(a.concat(String("-"), v.text()).text()).ComputedFrom(v), nil
	case v.t&integer != 0 && v.n<<1 != 0:
		return Int(-int64(v.n)).ComputedFrom(v), nil
	}
	return Float(-v.float()).ComputedFrom(v), nil
}
