// Package join makes records of the lines of a log, where one record may take several: a container
// runtime splits long lines, and a stack trace has many.
//
// A container's two streams are interleaved in one file, and each is joined by itself. So lines belong to
// lanes, and a lane has at most one record open. Only the lines of open records are held.
package join

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/scan"
)

// Lanes is how many lanes there are: stdout or a plain log, stderr, and lines that are of no runtime.
const Lanes = 3

const (
	stdout = iota
	stderr
	unreadable
)

// Offsets has an offset for each lane.
type Offsets [Lanes]int64

// None is the offset of a lane in which nothing is open.
const None = math.MaxInt64

const (
	// RecordPause is after how long a pause in its lane a record is taken to have ended.
	RecordPause = 5 * time.Second
	// linePause is the same for a line of which only a part has come. Its rest is likelier to follow.
	linePause = time.Minute
	// keptHead is how much is kept of a record that is too large.
	keptHead = 64 << 10
)

// Options say how lines are joined.
type Options struct {
	Container bool // the lines are those of a container runtime
	// Starts, if set, reports whether a line begins a record. Otherwise each line does.
	Starts    func(line []byte) bool
	MaxRecord int
	// Live says that the log is being written, so that a pause ends a record: see Joiner.Pause. The times
	// in a container's log then count too, since one stream may pause while the other is busy.
	Live bool
}

// Lines are whole lines of a log.
type Lines struct {
	Text   []byte
	Offset int64 // of Text, by a count that only grows
	Line   int64 // on which Text begins, from 1

	TooLarge bool // Text is the beginning of one line that is over the limit
	// The lines of a lane before Needed are passed over, and those before Given make records that are Repeated.
	Needed, Given Offsets
}

// A Batch is records that have ended, in that order.
type Batch struct {
	// Text has the records one after another. One of a container is "TIME STREAM F MESSAGE".
	Text    []byte
	Records []Record
}

// A Record is a part of Batch.Text, which begins where the one before it ends.
type Record struct {
	Offset   int64 // of its first line, as Lines.Offset counts
	Line     int64 // the number of that line
	Message  uint32
	End      uint32
	Lane     uint8
	TooLarge bool // only its beginning is there
	Repeated bool // see Lines.Given
}

// Unreadable reports whether r is a line that no container runtime would write.
func (r *Record) Unreadable() bool { return r.Lane == unreadable }

// A Joiner joins the lines of one log, or of those that follow each other in a rotation.
type Joiner struct {
	options Options
	lanes   [Lanes]lane
	reached int64 // the end of the last line that is in a record which has ended

	scanner scan.Scanner
	scanned scan.Batch
	decoded []byte // the message of a line of Docker's
}

// A lane has the whole lines of its open record, and after them the parts of a line that has not ended.
type lane struct {
	record, line draft
	written      []byte // the time of the last of those
}

// A draft is a record that has not ended. Its Message is an index of its own text.
type draft struct {
	Record Record
	open   bool
	text   []byte
	until  int64 // the end of its last line
}

// New returns a Joiner with nothing open.
func New(o Options) *Joiner { return &Joiner{options: o} }

// Add appends to b the records that end with these lines, or because of them. It returns the number of
// the next line.
func (j *Joiner) Add(b *Batch, lines Lines) (next int64) {
	var latest []byte
	offset, number := lines.Offset, lines.Line
	for rest := lines.Text; len(rest) > 0; number++ {
		text, after, _ := bytes.Cut(rest, []byte{'\n'})
		if number == 1 {
			text = bytes.TrimPrefix(text, []byte("\ufeff"))
		}
		p := part{message: text, last: true, offset: offset, line: number, tooLarge: lines.TooLarge}
		offset, rest = offset+int64(len(rest)-len(after)), after
		if j.options.Container && !j.parse(&p) {
			continue
		}
		p.until, p.repeated = offset, p.offset < lines.Given[p.lane]
		if p.offset >= lines.Needed[p.lane] {
			j.addPart(b, &p)
		}
		if p.time != nil {
			latest = p.time
		}
	}
	if j.options.Live && latest != nil {
		j.passTime(b, latest)
	}
	return number
}

// A part is one line of a file: a line of its log, or some of one.
type part struct {
	lane          uint8
	time, message []byte
	last          bool // the log's line ends with it

	offset, until, line int64
	tooLarge, repeated  bool
}

func (j *Joiner) addPart(b *Batch, p *part) {
	l := &j.lanes[p.lane]
	if l.line.open && l.line.Record.Repeated != p.repeated || l.record.open && l.record.Record.Repeated != p.repeated {
		j.endLine(b, l) // an earlier run has ended them here
		j.end(b, &l.record)
	}
	if p.last && !l.line.open && (j.options.Starts == nil || p.lane == unreadable) {
		// Most lines are whole records, and need not be copied twice.
		alone := draft{text: b.Text}
		j.begin(&alone, p)
		j.extend(&alone, p.message)
		b.add(alone.text, alone.Record)
		j.reached = p.until
		return
	}
	if !l.line.open {
		l.line.text = l.line.text[:0]
		j.begin(&l.line, p)
	}
	j.extend(&l.line, p.message)
	l.line.until, l.written = p.until, append(l.written[:0], p.time...)
	if p.last {
		j.endLine(b, l)
	}
}

// begin opens d for p, at the end of d's text.
func (j *Joiner) begin(d *draft, p *part) {
	if p.time != nil {
		d.text = append(append(d.text, p.time...), [...]string{stdout: " stdout F ", stderr: " stderr F "}[p.lane]...)
	}
	d.open = true
	d.Record = Record{Offset: p.offset, Line: p.line, Message: uint32(len(d.text)), Lane: p.lane, TooLarge: p.tooLarge, Repeated: p.repeated}
}

// extend adds text to the message of d, of which it keeps only the beginning once that is too large.
func (j *Joiner) extend(d *draft, text []byte) {
	message, limit := int(d.Record.Message), j.options.MaxRecord
	if !d.Record.TooLarge && len(d.text)-message+len(text) <= limit {
		d.text = append(d.text, text...)
		return
	}
	end := message + min(limit, keptHead)
	d.text = append(d.text, text[:min(max(end-len(d.text), 0), len(text))]...)
	d.text, d.Record.TooLarge = d.text[:min(end, len(d.text))], true
}

// endLine makes the open line of l the start of a record, or adds it to the record that is open.
func (j *Joiner) endLine(b *Batch, l *lane) {
	if !l.line.open {
		return
	}
	message := l.line.text[l.line.Record.Message:]
	switch {
	case j.options.Starts == nil:
		j.end(b, &l.line)
	case !l.record.open || j.options.Starts(message):
		j.end(b, &l.record)
		l.record, l.line = l.line, l.record
	default:
		j.extend(&l.record, []byte{'\n'})
		j.extend(&l.record, message)
		l.record.Record.TooLarge = l.record.Record.TooLarge || l.line.Record.TooLarge
		l.record.until, l.line.open = l.line.until, false
	}
}

// end appends d to b, if it is open.
func (j *Joiner) end(b *Batch, d *draft) {
	if !d.open {
		return
	}
	d.Record.Message += uint32(len(b.Text))
	b.add(append(b.Text, d.text...), d.Record)
	d.open, j.reached = false, max(j.reached, d.until)
	if cap(d.text) > 2*keptHead {
		d.text = nil
	}
}

func (b *Batch) add(text []byte, r Record) {
	r.End = uint32(len(text))
	b.Text, b.Records = text, append(b.Records, r)
}

// Pause appends to b the records that count as ended once nothing has been written for so long.
func (j *Joiner) Pause(b *Batch, quiet time.Duration) {
	lanes, open := []int{stdout, stderr}, j.Open()
	slices.SortFunc(lanes, func(a, b int) int { return cmp.Compare(open[a], open[b]) })
	for _, i := range lanes {
		j.pause(b, &j.lanes[i], quiet)
	}
}

// End appends to b all records that are open.
func (j *Joiner) End(b *Batch) { j.Pause(b, linePause) }

func (j *Joiner) pause(b *Batch, l *lane, quiet time.Duration) {
	if quiet >= linePause || quiet >= RecordPause && !l.line.open {
		j.endLine(b, l)
		j.end(b, &l.record)
	}
}

// passTime is Pause for each lane, by the times in a container's log, of which latest is the last.
func (j *Joiner) passTime(b *Batch, latest []byte) {
	for i := range j.lanes {
		l := &j.lanes[i]
		if !l.record.open && !l.line.open {
			continue
		}
		then, err := time.Parse(time.RFC3339Nano, string(l.written))
		now, _ := time.Parse(time.RFC3339Nano, string(latest)) // if it is no time, none has passed
		if err == nil {
			j.pause(b, l, now.Sub(then))
		}
	}
}

// Open returns for each lane the offset of the first line that is held, or None.
func (j *Joiner) Open() Offsets {
	open := Offsets{None, None, None}
	for i := range j.lanes {
		if l := &j.lanes[i]; l.record.open {
			open[i] = l.record.Record.Offset
		} else if l.line.open {
			open[i] = l.line.Record.Offset
		}
	}
	return open
}

// Boundary returns the first line that is held, or None. clean says that no record which has ended has a
// later line, so that a new Joiner could go on from there.
func (j *Joiner) Boundary() (offset, line int64, clean bool) {
	offset = None
	for i := range j.lanes {
		for _, d := range [...]*draft{&j.lanes[i].record, &j.lanes[i].line} {
			if d.open && d.Record.Offset < offset {
				offset, line = d.Record.Offset, d.Record.Line
			}
		}
	}
	return offset, line, j.reached <= offset
}
