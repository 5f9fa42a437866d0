package source

import (
	"errors"
	"maps"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/follow"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/join"
	"github.com/weir-streams/weir/stream"
)

// A portion is what a Followed gives to its reader at one time: a piece of a file, records that have been
// joined, or a damaged file. It knows where in the logs it came from, so that a position can lie before it.
//
// Its offsets count the bytes of all pieces of the run.
type portion struct {
	file       *input.File
	start, end int64
	shift      int64 // from those offsets to the ones that the file's bad records have

	trail trail
	from  join.Offsets // where in the trail its records begin

	slab    *stream.Slab // with the text of records
	records []join.Record
	damage  *follow.Damage
}

// A trail is the latest pieces of one series of logs.
type trail []step

type step struct {
	place      follow.Place
	start, end int64
}

// places returns where in the logs each lane of t is to be read from, in order to have all that follows
// its offset in from.
func (t trail) places(from join.Offsets) (places []follow.Place) {
	for _, s := range t {
		place, reached := s.place, false
		for lane, offset := range from {
			place.At[lane] = follow.Beyond
			if offset < s.end || offset == s.start {
				place.At[lane], reached = s.place.At[lane]+max(offset-s.start, 0), true
			}
		}
		if reached {
			places = append(places, place)
		}
	}
	return places
}

func allLanes(offset int64) join.Offsets { return join.Offsets{offset, offset, offset} }

// offsetsOf returns where in its trail p has a bad record and all after it, or false if p has no such record.
func (p *portion) offsetsOf(bad *fault.RecordError) (from join.Offsets, found bool) {
	offset := bad.Offset - p.shift
	switch {
	case bad.File != p.file.Label || bad.Between:
		return from, false
	case p.damage != nil:
		return p.from, true
	case p.records == nil:
		return allLanes(offset), p.start <= offset && offset < p.end
	}
	i := slices.IndexFunc(p.records, func(r join.Record) bool { return r.Offset == offset })
	from = allLanes(join.None)
	for _, r := range p.records[max(i, 0):] {
		from[r.Lane] = min(from[r.Lane], r.Offset)
	}
	return from, i >= 0
}

// An openSeries is the logs that are written under one name in turn, while a record of theirs is open. A record
// may begin in one of them and end in the next.
type openSeries struct {
	joiner *join.Joiner
	trail  trail // since the first line that the joiner holds
	last   input.Piece
	shift  int64 // of that piece, as in a portion
}

// fromPiece returns the portion that a piece makes, or nil if it has only added to open records.
func (f *Followed) fromPiece(piece input.Piece) *portion {
	place := f.follower.Place()
	s := step{place, f.bytes, f.bytes + int64(len(piece.Text))}
	f.bytes = s.end
	if f.Joined == nil {
		piece.Repeated = place.At[0] < place.Given[0]
		return &portion{file: piece.File(s.start), start: s.start, end: s.end, shift: piece.Offset - s.start, trail: trail{s}, from: allLanes(s.start)}
	}
	defer piece.Release()
	series := f.joining[place.Series]
	if series == nil {
		o := f.Joined.Options
		o.Live = true
		series = &openSeries{joiner: join.New(o)}
		f.joining[place.Series] = series
	}
	series.trail, series.shift = append(series.trail, s), piece.Offset-s.start
	series.last = input.Piece{Name: piece.Name, View: piece.View}
	lines := join.Lines{Text: piece.Text, Offset: s.start, Line: piece.Lines + 1}
	for lane := range join.Lanes {
		lines.Needed[lane], lines.Given[lane] = place.Needed[lane]-series.shift, place.Given[lane]-series.shift
	}
	return f.join(place.Series, s.start, func(b *join.Batch) { series.joiner.Add(b, lines) })
}

// join returns the portion of the records that a call of the joiner of a series ends, or nil if it ends none.
func (f *Followed) join(name string, start int64, call func(*join.Batch)) *portion {
	series := f.joining[name]
	p := &portion{start: start, end: f.bytes, shift: series.shift, trail: series.trail, from: series.joiner.Open(), slab: f.reader.Slab()}
	for lane := range p.from {
		p.from[lane] = min(p.from[lane], start)
	}
	batch := join.Batch{Text: p.slab.Bytes[:0]}
	call(&batch)
	open := series.joiner.Open()
	for len(series.trail) > 0 && series.trail[0].end <= slices.Min(open[:]) {
		series.trail = series.trail[1:]
	}
	if len(series.trail) == 0 {
		delete(f.joining, name)
	}
	if len(batch.Records) == 0 {
		p.slab.Release()
		return nil
	}
	p.file = &input.File{Request: input.Request{Name: series.last.Name, View: series.last.View}, Label: series.last.Name}
	p.slab.Bytes, p.records = batch.Text, batch.Records
	return p
}

// endQuietRecords queues the open records of the series to which nothing has been written for a while.
// With all set, it queues every open record.
func (f *Followed) endQuietRecords(all bool) {
	if len(f.joining) == 0 {
		return
	}
	quiet := f.follower.Quiet()
	for _, name := range slices.Sorted(maps.Keys(f.joining)) {
		joiner := f.joining[name].joiner
		end := joiner.End
		if pause, there := quiet[name]; there && !all {
			end = func(b *join.Batch) { joiner.Pause(b, pause) }
		}
		if p := f.join(name, f.bytes, end); p != nil {
			f.queued = append(f.queued, p)
		}
	}
}

func (f *Followed) fromDamage(damage *follow.Damage) *portion {
	return &portion{
		file: &input.File{Label: damage.Cause.Name}, start: f.bytes, end: f.bytes,
		trail: trail{{f.follower.Place(), f.bytes, f.bytes}}, from: allLanes(f.bytes), damage: damage,
	}
}

// send gives p to the reader.
func (f *Followed) send(feed format.Feed, p *portion) error {
	f.sent = p.end
	f.recent = append(f.recent[max(len(f.recent)-f.InFlight, 0):], p)
	if f.noteSent != nil {
		f.noteSent(p)
	}
	switch {
	case p.records != nil:
		return feed.Joined(f.Joined, p.file, p.slab, p.records, p.shift, p.end)
	case p.damage == nil:
		return f.sendPiece(feed, p)
	case !f.Diverting:
		return p.damage
	}
	bad := fault.RecordError{File: p.file.Label, Cause: fault.CauseRow, Err: p.damage.Cause.Err, Cut: true}
	return feed.Bad([]*format.BadRecord{{RecordError: bad}}, p.end)
}

// sendPiece treats a table whose header cannot be read as a damaged file: its first piece makes a reject,
// and the others are passed over.
func (f *Followed) sendPiece(feed format.Feed, p *portion) error {
	err := feed.File(p.file)
	bad, isBad := errors.AsType[*fault.RecordError](err)
	switch {
	case !isBad || !f.Diverting || !bad.Between || bad.Offset > 0:
		return err
	case p.file.From.Offset > 0:
		return feed.End(p.file, p.end)
	}
	bad.Between, bad.Cut = false, true
	return feed.Bad([]*format.BadRecord{{RecordError: *bad, Repeated: p.file.Repeated}}, p.end)
}

// unfinished returns the places from which lines have been read, but have not been given to the reader.
func (f *Followed) unfinished() (places []follow.Place) {
	for _, series := range f.joining {
		places = append(places, series.trail.places(series.joiner.Open())...)
	}
	for _, p := range f.queued {
		places = append(places, p.trail.places(p.from)...)
	}
	return places
}

// notReached returns the places of the record on which the work failed, and of all that was sent after it.
// It reports false if the failure is not that of a recent record.
func (f *Followed) notReached(r Reached) (places []follow.Place, found bool) {
	bad, _ := errors.AsType[*fault.RecordError](r.Failure)
	damage, _ := errors.AsType[*follow.Damage](r.Failure)
	for _, p := range f.recent {
		from := p.from
		switch {
		case found:
		case damage != nil:
			found = p.damage == damage
		case bad != nil && (p.end > r.Bytes || p.start == r.Bytes):
			from, found = p.offsetsOf(bad)
		}
		if found {
			places = append(places, p.trail.places(from)...)
		}
	}
	return places, found
}
