package progress

import (
	"encoding/json"
	"errors"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
)

// A Stage says what has been reached at a Position.
type Stage uint8

// The stages, in the order in which a run comes to them.
const (
	Working     Stage = iota // a checkpoint: more results of the same period follow
	PeriodEnded              // the period's results are all there, and another period may follow
	RunEnded                 // the results of the last period are all there
	Published                // an earlier run has committed them, so nothing is left to do
)

// A Position is how far a job has come. It is the one record of progress: a journal holds that of the
// last checkpoint, and a dataset or a --position file that of a follower's last commit. The zero Position
// is the start. Its fields are a stored format: one JSON object, which begins with its version,
// weir_journal, and in a file of its own ends with a CRC-32 of all before it, crc.
type Position struct {
	Stage Stage `json:"-"`

	// Job is a random name by which a --position file knows its own positions in the datasets of its tees.
	Job string `json:"job,omitempty"`
	// Periods counts the commits that have moved the job on.
	Periods int64 `json:"periods,omitempty"`

	// Command and Inputs are fingerprints of what must be the same in a run that continues from here.
	Command string `json:"command,omitempty"`
	Inputs  string `json:"inputs,omitempty"`

	// Place is how far the inputs have been read, in the words of their source. It is nil at the start,
	// and for inputs that cannot be read again.
	Place json.RawMessage `json:"position,omitempty"`
	// Carried is the state of a program that begins with foreach inputs, as jq.Carry saves it.
	Carried string `json:"state,omitempty"`
	// Types are those that the columns of CSV input have had, as csv.Tables saves them.
	Types json.RawMessage `json:"types,omitempty"`

	// Windows says which windows of event time a follower has closed, as a window.Mark.
	Windows json.RawMessage `json:"windows,omitempty"`

	// Only a journal stores these two. It has an Output for the main output, each tee, and the rejects.
	Done    Tally    `json:"done,omitzero"`
	Outputs []Output `json:"outputs,omitempty"`
}

// A Tally counts what has been done.
type Tally struct {
	Bytes   int64 `json:"bytes"`   // of input, as stored
	Records int64 `json:"records"` // read, rejected ones included
	Rejects int64 `json:"rejects"`
	Last    Last  `json:"last"`
}

// Last classifies the last value that the main program gave.
type Last uint8

// The classes of jq's -e, whose exit statuses are 4, 1 and 0.
const (
	LastNone Last = iota
	LastFalsy
	LastTruthy
)

// An Output is what a later run needs in order to take up an output that is not yet published.
type Output struct {
	Name    string          `json:"name"`
	Size    int64           `json:"size"` // bytes that are durable; what follows them is cut off
	Tail    uint32          `json:"tail"` // CRC-32 of the last 4 KiB
	Records int64           `json:"records"`
	Codec   codec.State     `json:"codec"`
	SHA256  []byte          `json:"sha256,omitempty"` // the hash's state, as package sha256 marshals it
	Detail  json.RawMessage `json:"detail,omitempty"` // of an output that is more than one file
}

// A Mismatch says why a run cannot continue from a journal.
type Mismatch string

func (m Mismatch) Error() string { return string(m) }

// The reasons for which a text is not taken as a Position.
var (
	ErrDamaged = errors.New("it is not a position or a journal of weir's, or is damaged")
	ErrLater   = errors.New("it is from a later release of weir")
)

// version is the format that is written. Version 1 was for journals alone, and had fewer fields.
const version = 2

// mostCarried keeps a Position small enough to be read again.
const mostCarried = 32 << 20

// stored is a Position as it is written.
type stored struct {
	Version int `json:"weir_journal"`
	// Committing says that the outputs in a journal are whole, and that some may have been published.
	Committing bool `json:"committing,omitempty"`
	Position
}

// Encode returns p as one line of JSON, without a newline.
func (p Position) Encode() (json.RawMessage, error) {
	if len(p.Carried) > mostCarried {
		return nil, fault.Usagef("the state of foreach has grown past %d MiB, which is too much to save with each position", mostCarried>>20)
	}
	if p.Outputs == nil {
		p.Done = Tally{} // a follower counts afresh in each run
	}
	return json.Marshal(stored{Version: version, Committing: p.Outputs != nil && p.Stage == RunEnded, Position: p})
}

// ParsePosition reads what Encode has written, in this release or an earlier one. Its error is
// ErrDamaged or ErrLater.
func ParsePosition(text []byte) (Position, error) {
	var s stored
	err := json.Unmarshal(text, &s)
	switch {
	case s.Version > version: // whatever its other fields have become
		return Position{}, ErrLater
	case err != nil || s.Version < 0:
		return Position{}, ErrDamaged
	case s.Version == 0:
		return parseBarePlace(text)
	case s.Committing:
		s.Stage = RunEnded
	case s.Outputs == nil:
		s.Stage = PeriodEnded
	}
	// A manifest indents what it is given, and places are compared as text.
	s.Place = compact(s.Place)
	return s.Position, nil
}

// parseBarePlace reads what followers stored before version 2: the place, with nothing around it.
func parseBarePlace(text []byte) (Position, error) {
	var place struct{ Version int }
	if json.Unmarshal(text, &place) != nil || place.Version == 0 {
		return Position{}, ErrDamaged
	}
	return Position{Stage: PeriodEnded, Place: compact(text)}, nil
}

func compact(valid json.RawMessage) json.RawMessage {
	if valid == nil {
		return nil
	}
	text, _ := json.Marshal(valid) // it has been parsed
	return text
}
