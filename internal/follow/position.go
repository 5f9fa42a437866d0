package follow

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-streams/weir/internal/fault"
)

// window is how many bytes each hash of a mark covers.
const window = 4 << 10

// A mark is a place in a text, and enough of what lies before it to know that text again.
// Every text holds the zero mark.
type mark struct {
	Offset int64  `json:"offset"`
	Head   uint64 `json:"head,string"` // XXH64 of the first bytes, up to window or Offset
	Tail   uint64 `json:"tail,string"` // and of as many just before Offset
}

// newMark is given a text's first bytes and those before offset, at least as many as it hashes.
func newMark(offset int64, head, tail []byte) mark {
	if offset == 0 {
		return mark{}
	}
	n := int(min(offset, window))
	return mark{Offset: offset, Head: xxhash.Sum64(head[:n]), Tail: xxhash.Sum64(tail[len(tail)-n:])}
}

// A log is what is remembered of one sequence of bytes. Its fields are a stored format.
type log struct {
	// Its file, when that was last examined.
	Name     string `json:"name"`
	ID       ID     `json:"id"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified,string"` // in nanoseconds since 1970
	Stray    bool   `json:"stray,omitzero"`  // the inputs do not name it: it was found beside one that they do

	First string `json:"first"` // the last element of the name under which it was first seen
	Read  mark   `json:"read,omitzero"`
	Lines int64  `json:"lines,omitzero"` // newlines before Read
	Seen  mark   `json:"seen,omitzero"`  // the end of the text; zero while the file is not known to be its own

	// Copies are the ends of the files that repeat the log's start, the longest first. By these a copy is
	// known that is shorter than Read, because lines were added after it was made.
	Copies []mark `json:"copies,omitempty"`
	// Sealed says that the file is such a copy. Should it grow, it only began alike.
	Sealed bool `json:"sealed,omitzero"`

	Missing int64 `json:"missing,omitzero"` // when its file was found to be gone, in seconds since 1970

	origin   string // of First, once it is needed
	searched bool   // the folder has been searched since its file was lost
	awaits   bool   // the file that holds it waits
}

func newLog(name string) *log { return &log{First: filepath.Base(name)} }

// note records where the log is kept.
func (l *log) note(x *file) {
	l.Name, l.ID, l.Size, l.Modified, l.Stray = x.Name, x.ID, x.Size, x.Modified.UnixNano(), x.stray
	l.Missing, l.searched, l.awaits = 0, false, false
	if x.own {
		l.Seen = x.end
	}
}

const positionVersion = 1

// A position is the stored form of a Follower.
type position struct {
	Version int    `json:"version"`
	Dir     string `json:"dir,omitempty"` // from which relative names lead
	Logs    []*log `json:"logs"`
	Orphans []*log `json:"orphans,omitempty"`
}

// Position returns, as JSON, the place after the last Piece. It has an entry for each file that is
// there or was a minute ago, and stays the same for as long as the files do.
func (f *Follower) Position() []byte {
	p := position{Version: positionVersion, Logs: []*log{}, Orphans: f.orphans}
	for _, x := range f.sorted() {
		if x.log.Name != "" {
			p.Logs = append(p.Logs, x.log)
		}
		if !filepath.IsAbs(x.Name) {
			p.Dir = f.options.Dir
		}
	}
	text, err := json.Marshal(p)
	if err != nil {
		panic(err) // it has only numbers and strings
	}
	return text
}

func (f *Follower) restore(text []byte) error {
	if text == nil {
		return nil
	}
	var p position
	if err := json.Unmarshal(text, &p); err != nil {
		return fault.Usagef("it is not a position: %v", err)
	}
	if err := p.check(); err != nil {
		return fault.Usagef("%v", err)
	}
	f.orphans, f.formerDir = p.Orphans, p.Dir
	for _, l := range p.Logs {
		info := Info{Name: l.Name, ID: l.ID, Size: l.Size, Modified: time.Unix(0, l.Modified)}
		f.files[l.ID] = &file{Info: info, log: l, stray: l.Stray}
	}
	return nil
}

func (p *position) check() error {
	switch {
	case p.Version > positionVersion:
		return fmt.Errorf("the position has version %d, and needs a later release of weir", p.Version)
	case p.Version < 1 || p.Logs == nil:
		return fmt.Errorf("it is not a position: it has no version or no logs")
	}
	for _, logs := range [][]*log{p.Logs, p.Orphans} {
		for _, l := range logs {
			if l == nil || l.Name == "" || min(l.Read.Offset, l.Lines) < 0 || l.Seen.Offset < l.Read.Offset {
				return fmt.Errorf("the position is damaged")
			}
		}
	}
	return nil
}
