package csv

import "bytes"

// A quoteState follows the quoting of a text that starts with a row, as the text grows. It finds the
// same ends of rows as splitRow does, but looks only at quotes.
type quoteState struct {
	dialect *dialect
	pos     int // followed up to here
	quoted  bool
}

// lastRowEnd returns where the last whole row of text ends, or 0 if none ends in what is new.
//
// It follows only the end of the text if it can. An odd run of quotes that comes after an ordinary
// character either closes a cell or is text, so whatever came before, no quote is open after it.
func (q *quoteState) lastRowEnd(text []byte) int {
	for width := 1 << 10; len(text)-width > q.pos && q.dialect.quoting != noQuotes; width *= 16 {
		tail := quoteState{dialect: q.dialect, pos: q.dialect.afterClosingQuote(text, len(text)-width)}
		if end := tail.follow(text); end > 0 {
			return end
		}
	}
	return q.follow(text)
}

// afterClosingQuote returns the end of the first such run from p on, or len(text).
func (d *dialect) afterClosingQuote(text []byte, p int) int {
	for {
		i := bytes.IndexByte(text[p:], '"')
		if i < 0 {
			return len(text)
		}
		start, before := p+i, text[p+i-1]
		p = len(text) - len(bytes.TrimLeft(text[start:], `"`))
		if (p-start)%2 == 1 && !d.startsCell(text, start) && before != '"' && before != '\\' {
			return p
		}
	}
}

// startsCell reports whether a cell would start at p, if no quote is open there.
func (d *dialect) startsCell(text []byte, p int) bool {
	return p == 0 || text[p-1] == d.separator || text[p-1] == d.newline ||
		d.spaced && p > 1 && text[p-1] == ' ' && text[p-2] == d.separator
}

// follow moves as far as is certain, and returns the end of the last row that it passed, or 0.
func (q *quoteState) follow(text []byte) (end int) {
	d := q.dialect
	if d.quoting == noQuotes {
		return q.followBackslashes(text)
	}
	var strays strayFinder
	for q.pos < len(text) {
		at := indexFrom(text, q.pos, '"')
		if !q.quoted {
			if i := bytes.LastIndexByte(text[q.pos:at], d.newline); i >= 0 {
				end = q.pos + i + 1
			}
		}
		q.pos = at + 1
		switch {
		case at == len(text) || q.quoted && at+1 == len(text): // the quote may be the first of two
			q.pos = at
			return end
		case !q.quoted && !d.startsCell(text, at):
		case !q.quoted && d.lineWidth == 0:
			q.quoted = true
		case !q.quoted:
			role, certain := strays.judge(d, text, at)
			if !certain {
				q.pos = at
				return end
			}
			q.quoted = role == opensCell
		case d.quoting == backslashQuotes && isEscaped(text, at):
		case text[at+1] == '"':
			q.pos++
		default:
			q.quoted = false
		}
	}
	return end
}

// followBackslashes is follow for a dialect in which only a backslash keeps a newline from ending a row.
func (q *quoteState) followBackslashes(text []byte) int {
	from, at := q.pos, len(text)
	q.pos = len(text)
	for {
		i := bytes.LastIndexByte(text[from:at], q.dialect.newline)
		if i < 0 {
			return 0
		}
		at = from + i
		if !isEscaped(text, at) {
			return at + 1
		}
	}
}

// isEscaped reports whether an odd number of backslashes comes before the byte at p.
func isEscaped(text []byte, p int) bool { return (p-len(bytes.TrimRight(text[:p], `\`)))%2 == 1 }

// indexFrom returns the first place of c from p on, or len(text).
func indexFrom(text []byte, p int, c byte) int {
	if i := bytes.IndexByte(text[p:], c); i >= 0 {
		return p + i
	}
	return len(text)
}

// A quoteRole is what a quote at the start of a cell of TSV does.
type quoteRole uint8

const (
	opensCell quoteRole = iota
	stray               // it is text
)

// A strayFinder tells the quotes that a program which writes TSV with no quoting has left at the
// start of a cell. Such a quote would take a tab or a newline into its cell, although its line has a
// cell for each column as it stands, and so has the next line if the quote would reach it.
//
// It remembers what it found of one line, so that a line with many quotes is counted once.
type strayFinder struct {
	lineEnd, nextEnd int // of that line, or 0 if there is none, and of the line after it
	fits, nextFits   bool
}

// judge returns the role of a quote, and whether no text that is yet to come could change it.
func (f *strayFinder) judge(d *dialect, text []byte, quote int) (role quoteRole, certain bool) {
	end, hasTab := quote+1, false
	for ; end < len(text) && text[end] != d.newline; end++ {
		hasTab = hasTab || text[end] == '\t'
		if text[end] == '"' {
			if end+1 == len(text) || text[end+1] != '"' {
				break
			}
			end++
		}
	}
	closes := end < len(text) && text[end] == '"'
	if closes && !hasTab {
		return opensCell, end+1 < len(text)
	}
	if quote >= f.lineEnd {
		f.measure(d, text, quote)
	}
	certain = f.lineEnd < len(text)
	if f.fits && !closes {
		certain = f.nextEnd < len(text)
	}
	if f.fits && (closes || f.nextFits) {
		return stray, certain
	}
	return opensCell, certain
}

// measure counts the cells of the line that p is in, and of the next one, if there is one.
func (f *strayFinder) measure(d *dialect, text []byte, p int) {
	fits := func(line []byte) bool { return bytes.Count(line, []byte{'\t'})+1 == d.lineWidth }
	f.lineEnd = indexFrom(text, p, d.newline)
	next := min(f.lineEnd+1, len(text))
	f.nextEnd = indexFrom(text, next, d.newline)
	f.fits = fits(text[bytes.LastIndexByte(text[:p], d.newline)+1 : f.lineEnd])
	f.nextFits = next == len(text) || fits(text[next:f.nextEnd])
}

// characters appends the text that a cell stands for.
func (d *dialect) characters(dst, text []byte, c cell) []byte {
	rest := text[c.start:c.end]
	backslashes := d.escapes || c.quoted && d.quoting == backslashQuotes
	if !c.special || !c.quoted && !backslashes {
		return append(dst, rest...)
	}
	for i := 0; i < len(rest); i++ {
		char := rest[i]
		switch {
		case i+1 == len(rest):
		case char == '"' && c.quoted:
			i++
		case char == '\\' && d.escapes && unescaped[rest[i+1]] != "":
			i++
			char = unescaped[rest[i]][0]
		case char == '\\' && backslashes && (rest[i+1] == '"' || rest[i+1] == '\\'):
			i++
			char = rest[i]
		}
		dst = append(dst, char)
	}
	return dst
}

// unescaped gives what MySQL and PostgreSQL mean by a character after a backslash.
var unescaped = [256]string{
	'0': "\x00", 'Z': "\x1a", 'b': "\b", 'f': "\f", 'n': "\n", 'r': "\r", 't': "\t", 'v': "\v",
	'\t': "\t", '\n': "\n", '\r': "\r", '\'': "'",
}
