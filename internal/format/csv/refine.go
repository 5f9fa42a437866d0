package csv

import "bytes"

// refineQuoting completes the dialect of a header by all the rows that have been read.
func (p *headerParser) refineQuoting(h *header) {
	d, rows := &h.dialect, p.text[h.size:]
	if !p.ended {
		rows = rows[:bytes.LastIndexByte(rows, p.newline)+1]
	}
	if d.separator == '\t' {
		d.lineWidth = len(h.names)
		if hasDumpNull(rows) {
			d.escapes = true
			if !bytes.HasPrefix(h.text, []byte(`"`)) && !p.needsQuotes(d, rows) {
				d.quoting, d.lineWidth = noQuotes, 0
			}
		}
	} else if bytes.Contains(rows, []byte(`\"`)) {
		other := *d
		other.quoting = backslashQuotes
		if bad := p.countBadRows(d, rows, len(h.names)); bad > 0 && p.countBadRows(&other, rows, len(h.names)) < bad {
			*d = other
		}
	}
}

// mayBeDump reports whether a \N further on would change how the file is read.
func (h *header) mayBeDump() bool {
	return h.dialect.separator == '\t' && !h.dialect.escapes && !h.exact && !h.comments
}

// hasDumpNull reports whether some cell of these rows of TSV is \N.
func hasDumpNull(rows []byte) bool {
	parts := func(c byte) bool { return c == '\t' || c == '\n' || c == '\r' }
	for pos := 0; ; {
		i := bytes.Index(rows[pos:], []byte(dumpNull))
		if i < 0 {
			return false
		}
		start := pos + i
		pos = start + len(dumpNull)
		if (start == 0 || parts(rows[start-1])) && (pos == len(rows) || parts(rows[pos])) {
			return true
		}
	}
}

// needsQuotes reports whether some cell is quoted as a writer of CSV would: because of a quote or a
// line ending in it. A database writes its dump with no quoting.
func (p *headerParser) needsQuotes(d *dialect, rows []byte) bool {
	if bytes.IndexByte(rows, '"') < 0 {
		return false
	}
	for pos, r := 0, &p.row; pos < len(rows); pos = r.next {
		if d.splitRow(r, rows, pos, d.lineWidth) != d.lineWidth || r.flaw != noFlaw {
			continue
		}
		for _, c := range r.cells {
			if c.quoted && bytes.ContainsAny(rows[c.start:c.end], "\"\t\n") {
				return true
			}
		}
	}
	return false
}

// countBadRows returns how many lines a dialect puts in rows that are flawed or of another width.
func (p *headerParser) countBadRows(d *dialect, rows []byte, width int) (bad int) {
	for pos, r := 0, &p.row; pos < len(rows); pos = r.next {
		cells := d.splitRow(r, rows, pos, 0)
		if !r.ended && !p.ended && len(p.text) >= outlineBytes {
			break // the row goes on past the sample
		}
		if (r.flaw != noFlaw || cells != width) && !d.blank(rows[pos:r.end], true) {
			bad += max(r.lines, 1)
		}
	}
	return bad
}
