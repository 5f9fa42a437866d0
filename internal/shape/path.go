package shape

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A Path leads from a row to one of its places.
type Path []Step

// A Step leads to the elements of a list, or else to the member that has Key.
type Step struct {
	Key      string
	Elements bool
}

// String spells p as jq does.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		switch {
		case step.Elements:
			text.WriteString("[]")
		case isIdentifier(step.Key):
			text.WriteString("." + step.Key)
		default:
			text.WriteString("." + string(value.AppendJSON(nil, value.String(step.Key))))
		}
	}
	return text.String()
}

// isIdentifier reports whether jq takes a key after a dot without quotes.
func isIdentifier(key string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	return key != "" && strings.Contains(letters, key[:1]) && strings.Trim(key, letters+"0123456789") == ""
}

// ParsePath reads the path of a column as jq spells it: .user.id, .tags[], ."a b" or .["a b"]. The first
// dot may be left out, and a key needs quotes only if it holds a dot, a bracket or a quote.
func ParsePath(text string) (path Path, _ error) {
	rest := "." + strings.TrimPrefix(text, ".")
	for rest != "" {
		step, after, ok := cutStep(rest)
		if !ok || len(path) == MaxDepth || len(path) == 0 && step.Elements {
			return nil, fmt.Errorf("%q is not the path of a column, such as .price, .user.id or .tags[]", text)
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

func cutStep(text string) (step Step, rest string, ok bool) {
	rest, dotted := strings.CutPrefix(text, ".")
	rest, bracketed := strings.CutPrefix(rest, "[")
	switch {
	case strings.HasPrefix(rest, `"`):
		d := json.NewDecoder(strings.NewReader(rest))
		ok = d.Decode(&step.Key) == nil
		rest = rest[d.InputOffset():]
	case bracketed:
		step.Elements, ok = true, true
	default:
		end := strings.IndexAny(rest+".", `.[]"`)
		step.Key, rest, ok = rest[:end], rest[end:], end > 0
	}
	if !bracketed {
		return step, rest, ok && dotted
	}
	rest, closed := strings.CutPrefix(rest, "]")
	return step, rest, ok && closed
}
