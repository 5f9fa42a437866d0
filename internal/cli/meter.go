package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/progress"
)

// How far back the rate looks, and the verdict on what the run is waiting for.
const (
	rateWindow = 5 * time.Second
	waitWindow = time.Second
)

// A meter turns samples of a run's progress into rates and words.
type meter struct {
	start  time.Time
	recent []sample // of the last rateWindow, oldest first
	waits  waitCounts
	// The most room that each wording has needed, so that the layout does not change with every digit.
	longest [2]int
}

type sample struct {
	at time.Time
	progress.Snapshot
}

type waitCounts [progress.WaitRate + 1]int

func (m *meter) add(now time.Time, p progress.Snapshot) {
	m.waits[p.Waiting]++
	m.recent = append(m.recent, sample{now, p})
	for len(m.recent) > 2 && now.Sub(m.recent[0].at) > rateWindow {
		m.recent = m.recent[1:]
	}
}

func (m *meter) last() sample { return m.recent[len(m.recent)-1] }

// rate returns bytes a second of late, not counting what earlier runs had done.
func (m *meter) rate() float64 {
	first, last := m.recent[0], m.last()
	return perSecond(last.Bytes-last.ResumedAt-(first.Bytes-first.ResumedAt), last.at.Sub(first.at))
}

func perSecond(n int64, d time.Duration) float64 {
	if d <= 0 || n < 0 {
		return 0
	}
	return float64(n) / d.Seconds()
}

func (m *meter) waitingFor() progress.Wait {
	var counts waitCounts
	for _, s := range m.recent {
		if m.last().at.Sub(s.at) <= waitWindow {
			counts[s.Waiting]++
		}
	}
	return progress.Wait(slices.Index(counts[:], slices.Max(counts[:])))
}

// line returns the progress in at most width columns. It tries the terse wording before it gives
// up the bar or cuts the end.
func (m *meter) line(width int) string {
	const narrowestBar, widestBar = 5, 30
	p := m.last()
	var words string
	for i, terse := range []bool{false, true} {
		words = m.words(terse)
		m.longest[i] = max(m.longest[i], len(words))
		room := width - m.longest[i]
		if p.Total > 0 && room > narrowestBar {
			return bar(min(room-1, widestBar), p.fraction()) + " " + words
		}
		if p.Total == 0 && room >= 0 {
			break
		}
	}
	return words[:min(len(words), width)]
}

// fraction returns how much is done: of the input, and after that of the merging.
func (s sample) fraction() float64 {
	if s.ToMerge > 0 {
		return min(float64(s.Merged)/float64(s.ToMerge), 1)
	}
	return min(float64(s.Bytes)/float64(s.Total), 1)
}

// words returns the figures, in ASCII.
func (m *meter) words(terse bool) string {
	p, rate := m.last(), m.rate()
	var parts []string
	add := func(long, short string) {
		if terse {
			long = short
		}
		parts = append(parts, long)
	}
	if p.ToMerge > 0 {
		return fmt.Sprintf("merging  %d%%  %s of %s rows", int(100*p.fraction()), roughly(p.Merged), roughly(p.ToMerge))
	}
	done := size(float64(p.Bytes))
	if p.Total > 0 {
		percent := fmt.Sprintf("%d%%", int(100*p.fraction()))
		add(percent, percent)
		add(done+" of "+size(float64(p.Total)), tight(done))
	} else {
		add(done, tight(done))
	}
	switch {
	case p.TotalFiles > 1:
		add(humanize.Comma(p.Files)+" of "+count(p.TotalFiles, "file"), roughly(p.Files)+"/"+roughly(p.TotalFiles)+" files")
	case p.Files > 1: // the listing goes on
		add(count(p.Files, "file"), roughly(p.Files)+" files")
	}
	add(count(p.Records, "record"), roughly(p.Records)+" records")
	if p.Rejects > 0 {
		add(humanize.Comma(p.Rejects)+" rejected", roughly(p.Rejects)+" rejected")
	}
	add(size(rate)+"/s", tight(size(rate))+"/s")
	if left := float64(p.Total-p.Bytes) / rate; p.Total > p.Bytes && left < 1e8 {
		add(clock(left)+" left", clock(left)+" left")
	}
	add("waiting for "+m.waitingFor().String(), "wait: "+strings.TrimSuffix(m.waitingFor().String(), " limit"))
	return strings.Join(parts, "  ")
}

func (m *meter) totals() string {
	p := m.last()
	elapsed := p.at.Sub(m.start)
	line := fmt.Sprintf("%s, %s in %s (%s/s)", count(p.Records, "record"), size(float64(p.Bytes)),
		elapsed.Round(10*time.Millisecond), size(perSecond(p.Bytes-p.ResumedAt, elapsed)))
	if p.Files > 1 {
		line = count(p.Files, "file") + ", " + line
	}
	if p.ResumedAt > 0 {
		line += ", resumed at " + size(float64(p.ResumedAt))
	}
	return line
}

func bar(width int, fraction float64) string {
	filled := int(fraction * float64(width))
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}

func size(bytes float64) string { return humanize.Bytes(uint64(bytes)) }

func tight(s string) string { return strings.ReplaceAll(s, " ", "") }

// roughly returns a count such as "950" or "1.2M".
func roughly(n int64) string { return tight(humanize.SIWithDigits(float64(n), 1, "")) }

func clock(seconds float64) string {
	s := int(seconds + 0.5)
	if s >= 3600 {
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}
