package lake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/store"
)

// Explain says which of the dataset's files a run with these options would touch. It reads the dataset,
// but not the run's inputs, and changes nothing.
func Explain(ctx context.Context, o SinkOptions) (string, error) {
	if o.Mode <= Append {
		return "", nil
	}
	base, err := Peek(ctx, o.Store, o.Name)
	if err != nil || base == nil {
		return "", err
	}
	h, err := newHolding(ctx, &o, o.Name, base)
	if err != nil {
		return "", err
	}
	var gone []choice
	if o.Mode == ReplaceWhere {
		gone, err = h.findWhere(ctx, newKeyJudge(ctx, o.Rule.Given))
	} else {
		for _, f := range h.files {
			gone = append(gone, allRows(f))
		}
	}
	slices.SortFunc(gone, func(a, b choice) int { return catalog.ByName(a.file, b.file) })
	var text strings.Builder
	fmt.Fprintf(&text, "In %s, of %s:\n", store.Display(o.Name), english.Plural(len(h.files), "file", ""))
	for _, c := range gone {
		name := c.file.Name
		switch {
		case o.Mode == Upsert:
			fmt.Fprintf(&text, "  rewrite %s if it has the key of a result\n", name)
		case o.Mode == ReplacePartitions:
			fmt.Fprintf(&text, "  drop %s, with %s, if its partition gets results\n", name, countRows(c.count()))
		case c.count() == c.file.Records:
			fmt.Fprintf(&text, "  drop %s, with %s\n", name, countRows(c.count()))
		default:
			fmt.Fprintf(&text, "  rewrite %s without %d of its %s\n", name, c.count(), countRows(c.file.Records))
		}
	}
	if len(gone) == 0 {
		text.WriteString("  touch none\n")
	}
	return text.String(), err
}
