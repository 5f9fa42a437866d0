package csv

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
)

// RunOptions say what a run allows in order that its columns get the right types. With the zero value,
// the start of the input decides.
type RunOptions struct {
	// List, if set, finds all the run's inputs afresh, for a survey of their cells.
	List      func(ctx context.Context, visit func(*input.List) error) error
	Workers   int
	MaxRecord int

	// Unseen says that nobody sees a result before the input has ended. The run can then wait for a
	// pipe, and with List it can guess the types and begin again.
	Unseen bool
	// MayStopEarly says that the program may end before it has met a cell that would prove a guess wrong.
	MayStopEarly bool
	// Partial says that the run reads only some of the inputs, and must agree with runs that read the others.
	Partial bool

	// Warn is told what a user must not miss. Explain, if set, is told all that was decided.
	Warn, Explain func(text string)
}

// Tables is what the tables of one run share: above all, the type of each column. Its formats read one
// file at a time, while any goroutine may call Save and Skipped.
type Tables struct {
	options RunOptions
	formats []*Format
	skipped atomic.Int64
	said    sync.Map // the topics of the warnings so far

	mu    sync.Mutex
	known knowledge
	saved json.RawMessage // of known, or nil since that has changed
	// doubted says that the run was refused because of a guess.
	doubted bool
	// assumedMark says that numbers have been read with a decimal mark that their own file does not show.
	assumedMark bool
}

// knowledge is what has been found out about a run's tables. It is stored with a position.
type knowledge struct {
	Basis   basis               `json:"basis"`
	Columns map[string]finding  `json:"columns,omitempty"`
	Files   map[string]fileFact `json:"files,omitempty"` // by label
	Marks   string              `json:"marks,omitempty"` // the decimal marks that the numbers of files have shown
}

// addMarks reports whether any of them is new.
func (k *knowledge) addMarks(marks string) (added bool) {
	for _, mark := range marks {
		if !strings.ContainsRune(k.Marks, mark) {
			k.Marks, added = k.Marks+string(mark), true
		}
	}
	return added
}

func (k *knowledge) addFinding(name string, later finding) {
	if k.Columns == nil {
		k.Columns = map[string]finding{}
	}
	all := k.Columns[name]
	all.merge(later)
	k.Columns[name] = all
}

func (k *knowledge) addFact(label string, fact fileFact) {
	if k.Files == nil {
		k.Files = map[string]fileFact{}
	}
	k.Files[label] = fact
}

// A basis is what the types of a run rest on.
type basis string

const (
	noBasis    basis = ""      // no table has been met
	guessed    basis = "guess" // samples; the run begins again if a later cell does not fit
	firstCells basis = "start" // the start of the input, which decides
	allCells   basis = "all"
)

// A fileFact is what a survey has found of a file that is longer than its sample.
type fileFact struct {
	Mark string `json:"decimal,omitempty"`
	Dump bool   `json:"dump,omitempty"`
}

// NewTables makes formats those of one run. A file is read by the first that claims it.
func NewTables(o RunOptions, formats ...*Format) *Tables {
	t := &Tables{options: o, formats: formats}
	for _, f := range formats {
		f.joined.Do(func() { f.join(t) })
	}
	return t
}

// Formats returns those that NewTables was given.
func (t *Tables) Formats() []*Format { return t.formats }

// Skipped returns how many rows were blank, comments, or a header that came again.
func (t *Tables) Skipped() int64 { return t.skipped.Load() }

func (t *Tables) countSkipped(rows int) {
	if rows > 0 {
		t.skipped.Add(int64(rows))
	}
}

// Save returns what a later run needs in order to keep the types, or nil if no table has been met.
func (t *Tables) Save() json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.saved == nil && t.known.Basis != noBasis {
		t.saved, _ = json.Marshal(t.known) // it has only strings and numbers
	}
	return t.saved
}

// Restore takes up what Save or Survey returned, unless types are known already. If results with those types
// have been published, it is too late to begin again, and cells that come later cannot change them.
func (t *Tables) Restore(saved json.RawMessage, published bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if saved == nil || t.known.Basis != noBasis {
		return nil
	}
	err := json.Unmarshal(saved, &t.known)
	if published {
		t.known.Basis = firstCells
	}
	return err
}

// Reconsider is for a run that has failed with err. If a wrong guess can be to blame, it surveys every
// cell, and reports whether the run should begin again with the types that it has found.
func (t *Tables) Reconsider(ctx context.Context, err error) bool {
	bad, isBad := errors.AsType[*fault.RecordError](err)
	certain := t.doubted || errors.Is(err, errWrongGuess)
	possible := isBad && !bad.OverLimit && (bad.Cause == fault.CauseProgram || bad.Cause == fault.CauseSchema) || errors.As(err, new(*fault.GateError))
	if t.known.Basis != guessed || err == nil || !certain && !possible {
		return false
	}
	guesses := t.known.Columns
	if t.survey(ctx, surveyAll) != nil {
		return false
	}
	for name, guess := range guesses {
		certain = certain || guess.Seen != 0 && guess.Seen.columnType() != t.known.Columns[name].Seen.columnType()
	}
	if certain {
		t.skipped.Store(0)
	}
	return certain
}

// begin chooses the basis of the types, at the first file that is a table.
func (t *Tables) begin(ctx context.Context, s *sample, growing bool) error {
	o, file := &t.options, s.source.File
	first := file.Index == 0 && file.Member == 0 && !o.Partial && !growing
	switch {
	case t.known.Basis != noBasis:
	case o.List == nil, first && file.Last && s.ended():
		t.setKnown(knowledge{Basis: firstCells})
	case o.Unseen && !o.MayStopEarly && !o.Partial:
		t.setKnown(knowledge{Basis: guessed})
	case o.Unseen && o.Partial:
		return t.survey(ctx, surveyAll)
	case first && file.Size > smallInputs && !o.Unseen:
		t.setKnown(knowledge{Basis: firstCells})
	default:
		return t.survey(ctx, surveyIfSmall)
	}
	return nil
}

func (t *Tables) setKnown(k knowledge) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.known, t.saved = k, nil
}

// expect makes room for the findings of so many columns, if there are none yet.
func (t *Tables) expect(columns int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.known.Columns == nil {
		t.known.Columns = make(map[string]finding, columns)
	}
}

// learn adds the finding of a column, as far as the basis allows. It reports whether that has changed the
// column's type, or made it final, and whether rows with another type may have been read.
func (t *Tables) learn(name string, found finding) (changed, tooLate bool) {
	before := t.known.Columns[name]
	after := before
	after.merge(found)
	if after.Seen == before.Seen || before.Seen != 0 && t.known.Basis != guessed {
		return false, false
	}
	if before.Seen != 0 && after.Seen.columnType() != before.Seen.columnType() {
		return true, true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.known.addFinding(name, found)
	t.saved = nil
	return before.changesType(found.Seen), false
}

// learnMark notes the decimal mark that a file has shown. It reports whether numbers of earlier files may then
// have been read with the wrong one, and the run can begin again.
func (t *Tables) learnMark(mark byte) (tooLate bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.known.addMarks(string(mark)) {
		return false
	}
	t.saved = nil
	return t.assumedMark && t.known.Basis == guessed && t.known.Marks != string(point)
}

// canLearn reports whether more cells of a column are worth looking at before they are decoded.
func (t *Tables) canLearn(name string) bool {
	found, met := t.known.Columns[name]
	return !met || t.known.Basis == guessed && found.Seen.open() || t.known.Basis == firstCells && found.Seen == 0
}

// doubt returns err, a refusal that more cells might prove wrong.
func (t *Tables) doubt(err error) error {
	t.doubted = true
	return err
}

// warnOnce gives the first warning on a topic.
func (t *Tables) warnOnce(topic string, text func() string) {
	if _, said := t.said.Load(topic); said || t.options.Warn == nil {
		return
	}
	if _, said := t.said.LoadOrStore(topic, true); !said {
		t.options.Warn(text())
	}
}
