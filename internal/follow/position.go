package follow

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
)

// A log is what is remembered of one sequence of bytes. Its fields are a stored format.
type log struct {
	// Its file, when that was last examined.
	Name     string `json:"name"`
	Link     string `json:"link,omitempty"` // by which the inputs name it, or the live file of its family
	ID       ID     `json:"id"`
	Born     int64  `json:"born,omitzero,string"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified,string"`         // in nanoseconds since 1970
	Written  int64  `json:"written,omitzero,string"` // the Modified of its last plain file, once it has a packed one
	Stray    bool   `json:"stray,omitzero"`          // the inputs do not name it: it was found beside one that they do
	Damaged  bool   `json:"damaged,omitzero"`        // it cannot be read, and that has been reported

	First string `json:"first"` // the last element of the name under which it was first seen
	Read  mark   `json:"read,omitzero"`
	Lines int64  `json:"lines,omitzero"` // newlines before Read
	Seen  mark   `json:"seen,omitzero"`  // the end of the text; zero while the file is not known to be its own

	Needed Offsets `json:"needed,omitzero"` // see Place
	Given  Offsets `json:"given,omitzero"`

	// Copies are the ends of the files that repeat the log's start, the longest first. By these a copy is
	// known that is shorter than Read, because lines were added after it was made.
	Copies []mark `json:"copies,omitempty"`
	// Sealed says that the file is such a copy. Should it grow, it only began alike.
	Sealed bool `json:"sealed,omitzero"`

	Header    string `json:"header,omitempty"`   // of a table
	Truncated bool   `json:"truncated,omitzero"` // the log began when a table was truncated, and inherited its Header
	Headless  bool   `json:"headless,omitzero"`  // and its text has no header of its own

	Missing int64 `json:"missing,omitzero"` // when its file was found to be gone, in seconds since 1970

	origin   string // of First, once it is needed
	restored bool   // from a position, and its file has not been examined since
	searched bool   // the folder has been searched since its file was lost
	saved    mark   // Read, as the last position has it
	heir     *file  // of an orphan, the waiting file that holds it
}

func newLog(name string) *log { return &log{First: filepath.Base(name)} }

// label returns the name by which the user knows the log.
func (l *log) label() string { return cmp.Or(l.Link, l.Name) }

// written returns a time by which the log had been written, as far as it was seen. The time of a
// compression may be later than that of the log which followed.
func (l *log) written() int64 { return min(cmp.Or(l.Written, l.Modified), l.Modified) }

// note records where the log is kept.
func (l *log) note(x *file) {
	if x.packed && x.ID != l.ID && l.Written == 0 {
		l.Written = l.Modified
	}
	l.Name, l.ID, l.Born, l.Size, l.Modified, l.Stray = x.Name, x.ID, x.born, x.Size, x.Modified.UnixNano(), x.stray
	l.Missing, l.restored, l.searched, l.heir = 0, false, false, nil
	if x.Link != "" || !x.stray && !x.unlinked {
		l.Link = x.Link
	}
	if x.state == reading {
		l.Seen = x.end
	}
}

// logs returns the orphans, and then the logs of the files that are not on trial.
func (f *Follower) logs() []*log {
	logs := slices.Clone(f.orphans)
	for _, x := range f.sorted() {
		if x.log.Name != "" {
			logs = append(logs, x.log)
		}
	}
	return logs
}

// Version 1 had no Began, and called a file by the name of the link that led to it.
const positionVersion = 2

// A position is the stored form of a Follower.
type position struct {
	Version int    `json:"version"`
	Began   int64  `json:"began,omitzero,string"`
	Dir     string `json:"dir,omitempty"` // from which relative names lead
	Logs    []*log `json:"logs"`
	Orphans []*log `json:"orphans,omitempty"`
}

// Position returns, as JSON, the place after the last Piece. It has an entry for each file that is
// there or was a minute ago, and stays the same for as long as the files do.
func (f *Follower) Position() []byte { return f.PositionBefore(nil, nil) }

// PositionBefore is Position for a reader that is not done with all that it was given. A Follower that
// starts from it reads again from each of the places. What lies after an unfinished place then comes as
// if for the first time, and the rest for the second: see Place.
func (f *Follower) PositionBefore(unfinished, needed []Place) []byte {
	unfinishedIn, neededIn := byLog(unfinished), byLog(needed)
	p := position{Version: positionVersion, Began: f.began}
	// A log that has been forgotten stays as an orphan while it is needed, so that a later run reports its loss.
	all, known := f.logs(), map[*log]bool{}
	files := len(all) - len(f.orphans)
	for _, l := range all {
		known[l] = true
	}
	for _, place := range slices.Concat(unfinished, needed) {
		if !known[place.log] {
			all, known[place.log] = slices.Insert(all, 0, place.log), true
		}
	}
	logs := make([]*log, 0, len(all))
	for _, l := range all {
		rewound := l.rewound(unfinishedIn[l], neededIn[l])
		logs, l.saved = append(logs, rewound), rewound.Read
		if !filepath.IsAbs(l.label()) {
			p.Dir = f.options.Dir
		}
	}
	p.Orphans, p.Logs = logs[:len(logs)-files], logs[len(logs)-files:]
	text, err := json.Marshal(p)
	if err != nil {
		panic(err) // it has only numbers and strings
	}
	return text
}

func byLog(places []Place) map[*log][]Place {
	grouped := map[*log][]Place{}
	for _, p := range places {
		grouped[p.log] = append(grouped[p.log], p)
	}
	return grouped
}

func (f *Follower) restore(text []byte) error {
	if text == nil {
		return nil
	}
	var p position
	switch err := json.Unmarshal(text, &p); {
	case err != nil:
		return fault.Usagef("it is not a position: %v", err)
	case p.Version > positionVersion:
		return fault.Usagef("the position has version %d, and needs a later release of weir", p.Version)
	case p.Version < 1 || p.Logs == nil:
		return fault.Usagef("it is not a position: it has no version or no logs")
	}
	for _, l := range slices.Concat(p.Logs, p.Orphans) {
		if l == nil || l.Name == "" || min(l.Read.Offset, l.Lines) < 0 || l.Seen.Offset < l.Read.Offset {
			return fault.Usagef("the position is damaged")
		}
		l.restored = true
		if p.Version == 1 {
			p.Logs = append(p.Logs, f.resolveLink(l)...)
		}
	}
	f.orphans, f.formerDir, f.began = p.Orphans, p.Dir, cmp.Or(p.Began, f.began)
	for _, l := range p.Logs {
		info := Info{Name: l.Name, ID: l.ID, Size: l.Size, Modified: time.Unix(0, l.Modified)}
		f.files[l.ID] = &file{Info: info, state: undecided, log: l, stray: l.Stray, born: l.Born}
	}
	return nil
}

// resolveLink gives a log of version 1 the name of its file, if it has that of a link. That version has read
// the earlier rotations beside the file and forgotten them, so they are returned as logs to be passed over.
func (f *Follower) resolveLink(l *log) (earlier []*log) {
	target, err := f.system.Stat(l.Name)
	if err != nil || target.Link == "" {
		return nil
	}
	l.Name, l.Link, l.First = target.Name, target.Link, filepath.Base(target.Name)
	names, _ := f.namesIn(filepath.Dir(l.Name)) // the first survey reports an error
	for _, name := range names {
		info, err := f.system.Stat(name)
		if err == nil && info.ID != l.ID && originOf(filepath.Base(name)) == l.First && info.Modified.UnixNano() < l.Modified {
			all := Offsets{Beyond, Beyond, Beyond}
			earlier = append(earlier, &log{
				Name: name, ID: info.ID, Size: info.Size, Modified: info.Modified.UnixNano(), Stray: true, First: l.First, Needed: all, Given: all,
			})
		}
	}
	return earlier
}

// Foreign returns a file of the position if that was kept by a job with other inputs: these name none of
// its files, although some are where they were. Otherwise it returns "". It must be called before Next.
func (f *Follower) Foreign(ctx context.Context) (name string, _ error) {
	if len(f.files) == 0 {
		return "", nil
	}
	infos, err := f.system.List(ctx)
	listed := make(map[string]bool, len(infos))
	for _, info := range infos {
		if f.files[info.ID] != nil {
			return "", nil
		}
		listed[filepath.Clean(cmp.Or(info.Link, info.Name))] = true
	}
	for _, x := range f.sorted() {
		label := x.log.label()
		if former := f.elsewhere(label); former != "" || listed[filepath.Clean(label)] {
			return former, nil
		}
		if name == "" && f.leftOut(x.log) {
			name = label
		}
	}
	return name, err
}

// elsewhere returns the path of the file that a relative name led to in an earlier run, if that run had
// another working folder and the file is still there.
func (f *Follower) elsewhere(name string) string {
	if f.formerDir == "" || f.formerDir == f.options.Dir || filepath.IsAbs(name) {
		return ""
	}
	former := filepath.Join(f.formerDir, name)
	there, err := f.system.Stat(former)
	here, _ := f.system.Stat(name) // if there is no such file, it has no ID
	if err != nil || here.ID == there.ID {
		return ""
	}
	return former
}
