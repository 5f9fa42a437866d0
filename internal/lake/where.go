package lake

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/view"
)

// A verdict is what the keys of a file's partition tell of a predicate.
type verdict int

const (
	mustLook verdict = iota
	trueOfNone
	trueOfAll
)

// findWhere returns the rows of which the predicate is true. It reads only the files whose partition
// does not decide that.
func (h *holding) findWhere(ctx context.Context, judge *keyJudge) ([]choice, error) {
	if assigns(h.options.Rule.Given.Tree()) {
		return nil, fault.Usagef("%v has an assignment, which is true of every row; to compare, write ==", option.ReplaceWhere)
	}
	if err := h.checkPaths(ctx); err != nil {
		return nil, err
	}
	if err := h.checkComparisons(ctx); err != nil {
		return nil, err
	}
	var chosen []choice
	var undecided []catalog.File
	for _, f := range h.files {
		switch judge.of(f) {
		case trueOfAll:
			chosen = append(chosen, allRows(f))
		case mustLook:
			undecided = append(undecided, f)
		case trueOfNone:
		}
	}
	rows := roaring64.New()
	search := scanner{newMarker: markTruth, forget: rows.Clear, visit: func(row int64, _ []byte) error {
		rows.Add(uint64(row))
		return nil
	}}
	err := search.runAll(ctx, h, h.options.Rule.Text, undecided)
	return append(chosen, divide(undecided, rows)...), err
}

// assigns reports whether a condition is an assignment, as .day = "d1" is.
func assigns(n *syntax.Node) bool {
	if n.Op == syntax.And || n.Op == syntax.Or || n.Op == syntax.Call && n.Name == "select" {
		return slices.ContainsFunc(n.Args, assigns)
	}
	return n.Op == syntax.Assign || n.Op == syntax.If && assigns(n.Args[0])
}

// A keyJudge evaluates those conditions of a predicate, "a and b and c", that read only the keys of partitions.
type keyJudge struct {
	evaluator  *jq.Evaluator
	conditions []condition
	holds      bool               // some output of the present condition is true
	verdicts   map[string]verdict // by partitionID
}

type condition struct {
	reads *reach.Set
	run   func(value.Value) error
}

func newKeyJudge(ctx context.Context, predicate *jq.Program) *keyJudge {
	j := &keyJudge{evaluator: predicate.NewEvaluator(ctx, jq.Host{}), verdicts: map[string]verdict{}}
	for _, n := range operands(predicate.Tree(), syntax.And) {
		j.conditions = append(j.conditions, condition{reach.Of(n, reach.All()).Input, j.evaluator.Compile(n, j.take)})
	}
	return j
}

func (j *keyJudge) take(output value.Value) error {
	j.holds = j.holds || output.Truthy()
	return nil
}

func (j *keyJudge) of(f catalog.File) verdict {
	id := partitionID(f)
	if _, known := j.verdicts[id]; !known {
		j.verdicts[id] = j.judge(f.Fields())
	}
	return j.verdicts[id]
}

// judge takes the keys of a file, or nil if its rows may have fields of those names with other values.
func (j *keyJudge) judge(keys []view.Field) verdict {
	var members []value.Member
	for _, key := range keys {
		v, err := value.Parse([]byte(key.JSON))
		if err != nil {
			return mustLook
		}
		members = append(members, value.Member{Key: key.Name, Value: v})
	}
	isOther := func(name string) bool {
		return !slices.ContainsFunc(keys, func(key view.Field) bool { return key.Name == name })
	}
	result := trueOfAll
	for _, c := range j.conditions {
		j.evaluator.Arena().Reset()
		j.holds = false
		// A condition that names no member may be asking whether the row is an object.
		names, known := c.reads.Names()
		byKeys := c.reads == nil || known && len(names) > 0 && !slices.ContainsFunc(names, isOther)
		switch {
		case !byKeys || j.evaluator.Run(c.run, value.Share(value.ObjectOf(members...))) != nil:
			result = mustLook // the search reports an error with its row
		case !j.holds:
			return trueOfNone
		}
	}
	return result
}

// readChosen returns requests for just the chosen rows, for a run that updates them. release ends the
// reading of any that are left open.
func (h *holding) readChosen(ctx context.Context, chosen []choice) (requests []input.Request, release func(), _ error) {
	ctx, cancel := context.WithCancel(ctx)
	var readers []*textRows
	release = func() {
		cancel()
		for _, r := range readers {
			r.close()
		}
	}
	for _, c := range chosen {
		r := h.request(c.file)
		var err error
		switch {
		case h.isParquet():
			r, err = h.parquetRequest(ctx, c)
		case c.count() < c.file.Records:
			rows := h.newTextRows(ctx, c)
			r.Reader, readers = rows, append(readers, rows)
		}
		if err != nil {
			return nil, release, err
		}
		requests = append(requests, r)
	}
	return requests, release, nil
}
