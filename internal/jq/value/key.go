package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"unsafe"
)

// A sort key is bytes that compare as their value does. No key is the start of another, so keys
// may be strung together, and [KeyEnd] ends such a list as it ends an array.

// KeyEnd is below the first byte of every sort key.
const KeyEnd = 0

// The first byte of a sort key.
const (
	keyNull = iota + 1
	keyFalse
	keyTrue
	keyNaN
	keyNumber
	keyString
	keyArray
	keyObject
)

// AppendKey appends the sort key of v. A NaN equals nothing, not even another: afterNaN is called
// to append, for each, whatever should set it apart from the others.
func (a *Arena) AppendKey(dst []byte, v Value, afterNaN func([]byte) []byte) []byte {
	if n := len(dst); v.t == tagString|clean|padded && v.n <= shortText && n+shortText+2 <= cap(dst) { // see short.go
		dst = dst[:n+int(v.n)+2]
		dst[n] = keyString
		copyShort(unsafe.Pointer(&dst[n+1]), v.p, 0)
		dst[len(dst)-1] = KeyEnd
		return dst
	}
	return a.appendKey(dst, v, afterNaN, 0)
}

func (a *Arena) appendKey(dst []byte, v Value, afterNaN func([]byte) []byte, depth int) []byte {
	switch v.rank() {
	case tagNumber:
		if v.IsNaN() {
			return afterNaN(append(dst, keyNaN))
		}
		return appendNumberKey(dst, v)
	case tagString:
		if v.t&(clean|encoded) == clean { // so it has no control characters
			return append(append(append(dst, keyString), v.text()...), KeyEnd)
		}
		return appendStringKey(dst, a.Str(v))
	case tagArray:
		dst = append(dst, keyArray)
		for c := v.Children(); c.Next(); {
			dst = a.appendKey(dst, c.Value(), afterNaN, deeper(depth))
		}
		return append(dst, KeyEnd)
	case tagObject:
		members := a.Sorted(v)
		dst = append(dst, keyObject)
		for _, m := range members {
			dst = appendStringKey(dst, m.Key)
		}
		dst = append(dst, KeyEnd)
		for _, m := range members {
			dst = a.appendKey(dst, m.Value, afterNaN, deeper(depth))
		}
		return dst
	}
	return append(dst, keyNull+byte(v.rank()))
}

// AppendTextKey is [Arena.AppendKey] for the string that has these characters.
func AppendTextKey(dst, text []byte) []byte {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	if len(text) < 8 {
		return appendStringKey(dst, viewOf(text))
	}
	word := binary.LittleEndian.Uint64(text[len(text)-8:])
	small := (word - 2*ones) &^ word // has a high bit if a byte is 0 or 1
	for rest := text; len(rest) > 8; rest = rest[8:] {
		word = binary.LittleEndian.Uint64(rest)
		small |= (word - 2*ones) &^ word
	}
	if small&highBits != 0 {
		return appendStringKey(dst, viewOf(text))
	}
	return append(append(append(dst, keyString), text...), KeyEnd)
}

// appendStringKey writes the bytes 0 and 1 as 1 1 and 1 2, which leaves 0 to end the string.
func appendStringKey(dst []byte, s string) []byte {
	dst = append(dst, keyString)
	if strings.IndexByte(s, 0) < 0 && strings.IndexByte(s, 1) < 0 {
		return append(append(dst, s...), KeyEnd)
	}
	for _, c := range Bytes(s) {
		if c <= 1 {
			dst = append(dst, 1, c+1)
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, KeyEnd)
}

// KeyText returns the characters of the string whose sort key begins key, if it is a string's. They
// may be a view of key.
func KeyText(key []byte) (text []byte, isString bool) {
	if key[0] != keyString {
		return nil, false
	}
	key = key[1:bytes.IndexByte(key, KeyEnd)]
	if bytes.IndexByte(key, 1) < 0 {
		return key, true
	}
	for i := 0; i < len(key); i++ {
		if key[i] == 1 {
			i++
			text = append(text, key[i]-1)
		} else {
			text = append(text, key[i])
		}
	}
	return text, true
}

// IsStringKey reports whether key begins with the sort key of a string.
func IsStringKey(key []byte) bool { return key[0] == keyString }

// A number's key is its nearest float64, and then how it lies to the decimal that stands for that
// float: just before atFloat, at it, or just after. Unless it is at it, its own digits follow.
const atFloat = 1

func appendNumberKey(dst []byte, v Value) []byte {
	const sureDigits = 15 // numbers with no more are equal if their floats are
	n := v.parsed()
	f := n.float()
	bits := math.Float64bits(f)
	if f < 0 {
		bits = ^bits
	} else {
		bits |= 1 << 63 // which also makes -0 the same as 0
	}
	dst = binary.BigEndian.AppendUint64(append(dst, keyNumber), bits)
	switch size := math.Abs(f); {
	case v.t == tagNumber, // computed, so it is the float
		size < maxExact && (n.t&integer != 0 || v.n <= sureDigits && size > 1e-300):
		return append(dst, atFloat)
	}
	return appendDigitsKey(dst, v, f)
}

// appendDigitsKey ends the key of a number that may have more digits than its float f.
func appendDigitsKey(dst []byte, v Value, f float64) []byte {
	var own, float [32]byte
	order := -int(math.Copysign(1, f)) // every literal is short of infinity
	if size := math.Abs(f); size <= math.MaxFloat64 {
		format, precision := byte('e'), -1
		if size >= maxExact && size <= 1<<63 { // so that a computed float equals the integer that it is
			format, precision = 'f', 0
		}
		order = compareDecimals(appendNumber(own[:0], v), strconv.AppendFloat(float[:0], f, format, precision, 64))
	}
	dst = append(dst, byte(atFloat+order))
	if order == 0 {
		return dst
	}
	sign, scale, digits := splitDecimal(appendNumber(own[:0], v))
	start := len(dst)
	dst = append(append(binary.BigEndian.AppendUint64(dst, uint64(scale)^1<<63), digits...), KeyEnd)
	for i := start; sign < 0 && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}
