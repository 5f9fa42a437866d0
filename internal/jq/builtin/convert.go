package builtin

import (
	"crypto/md5" //nolint:gosec // for bucketing and for matching other systems' keys
	"crypto/sha256"
	"encoding/hex"
	"math"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

func (r registry) addConversions() {
	var typeNames [value.KindObject + 1]value.Value
	for kind := range typeNames {
		typeNames[kind] = value.Constant(value.Kind(kind).String())
	}
	r.add("type/0", func(_ *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		return typeNames[in.Kind()], nil
	})
	r.addTest("not")
	r.add("tostring/0", toString)
	r.add("tojson/0", toJSON)
	r.add("fromjson/0", fromJSON)
	r.add("tonumber/0", toNumber)
	r.add("toboolean/0", toBoolean)
	r.add("sha256/0", hasher(func(dst, data []byte) []byte {
		sum := sha256.Sum256(data)
		return hex.AppendEncode(dst, sum[:])
	}))
	r["hmac_sha256/1"] = func() Func { return new(keyedHasher).digest }
	r.add("md5/0", hasher(func(dst, data []byte) []byte {
		sum := md5.Sum(data) //nolint:gosec // see the import
		return hex.AppendEncode(dst, sum[:])
	}))
}

func toString(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if isString(in) {
		return in.Marked(0), nil // a date that is asked for as text is no longer stored as a date
	}
	return toJSON(a, in, nil)
}

func toJSON(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	return text(a, value.AppendJSON(a.Buffer(), in)), nil
}

func fromJSON(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isString(in) {
		return reject(in, "only strings can be parsed")
	}
	s := a.Str(in)
	v, err := a.Parse(s)
	if err == nil {
		return v, nil
	}
	if number, ok := readNumber(strings.Trim(s, " \t\r\n")); ok {
		return number, nil
	}
	fault := jqErrorText(s)
	if fault == "" {
		fault = err.Error()
	}
	return fail("%s (while parsing '%s')", fault, s)
}

func toNumber(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if isNumber(in) {
		return in, nil
	}
	if isString(in) {
		if number, ok := readNumber(a.Str(in)); ok {
			return number, nil
		}
	}
	return reject(in, "cannot be parsed as a number")
}

// readNumber reads a numeral, or a word for infinity or NaN.
func readNumber(s string) (value.Value, bool) {
	if number, ok := value.Numeral(s); ok {
		return number, true
	}
	sign := 1
	word, negative := strings.CutPrefix(s, "-")
	if negative {
		sign = -1
	} else {
		word = strings.TrimPrefix(s, "+")
	}
	if strings.EqualFold(word, "inf") || strings.EqualFold(word, "infinity") {
		return value.Float(math.Inf(sign)), true
	}
	return value.Float(math.NaN()), strings.EqualFold(word, "nan")
}

func toBoolean(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if in.Kind() == value.KindBool {
		return in, nil
	}
	if isString(in) {
		if s := a.Str(in); s == "true" || s == "false" {
			return value.Bool(s == "true"), nil
		}
	}
	return reject(in, "cannot be parsed as a boolean")
}

func hasher(appendDigest func(dst, data []byte) []byte) Func {
	return func(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		if !isString(in) {
			return reject(in, "cannot be hashed, as it is not a string")
		}
		data := value.Bytes(a.Str(in))
		return text(a, appendDigest(a.Buffer(), data)), nil
	}
}
