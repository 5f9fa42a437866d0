package join

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/weir-streams/weir/internal/scan"
)

// parseDocker reads a line of Docker's json-file driver, whose log ends with a newline if it is the last part.
func (j *Joiner) parseDocker(p *part, line []byte) bool {
	if !j.decodeUsual(p, line) && !j.decodeAny(p, line) {
		return false
	}
	p.message, p.last = bytes.CutSuffix(j.decoded, []byte{'\n'})
	if p.last {
		p.message = bytes.TrimSuffix(p.message, []byte{'\r'}) // which a terminal adds, and containerd drops
	}
	return true
}

// decodeAny gives p its source and puts its log in j.decoded, if line is an object that has them.
func (j *Joiner) decodeAny(p *part, line []byte) bool {
	b := &j.scanned
	if !j.scanner.ScanSingle(b, line) {
		// It does not take a long line.
		j.scanner.Reset(line)
		if j.scanner.Scan(b) != nil || int(b.Tape[0].End) != len(line) {
			return false
		}
	}
	var time, stream, log []byte
	for i := uint32(1); i < b.Tape[0].Span; i += b.Tape[i].Span {
		e := &b.Tape[i]
		if e.Kind != scan.String {
			continue
		}
		text := b.Text[e.Start+1 : e.End-1]
		switch string(b.Key(e)) {
		case "time":
			time = text
		case "stream":
			stream = text
		case "log":
			log = text
		}
	}
	j.decoded = scan.Unescape(j.decoded[:0], log)
	return log != nil && p.setSource(time, stream)
}

// decodeUsual is decodeAny for a line that has just those members, in Docker's order, and only short escapes.
// It passes over the log once, which the benchmark's section on containers shows.
func (j *Joiner) decodeUsual(p *part, line []byte) bool {
	const start, beforeStream, beforeTime, end = `{"log":"`, `","stream":"`, `","time":"`, `"}`
	rest, ended := bytes.CutSuffix(line, []byte(end))
	timeStart := bytes.LastIndexByte(rest, '"') + 1
	streamEnd := timeStart - len(beforeTime)
	logEnd := streamEnd - len("stdout") - len(beforeStream)
	if !ended || logEnd < len(start) || string(line[:len(start)]) != start ||
		string(line[logEnd:][:len(beforeStream)]) != beforeStream || string(line[streamEnd:timeStart]) != beforeTime {
		return false
	}
	var valid bool
	j.decoded, valid = unescapeShort(j.decoded, line[len(start):], logEnd-len(start))
	return valid && p.setSource(rest[timeStart:], line[logEnd+len(beforeStream):streamEnd])
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// stride is how many bytes unescapeShort looks at, and copies, at a time.
const stride = 32

// unescapeShort returns the characters of text[:size], in the memory of buf, and whether that is the inside of
// a JSON string with no \u. It needs a stride of text after those bytes.
func unescapeShort(buf, text []byte, size int) (_ []byte, valid bool) {
	if len(text) < size+stride {
		return buf, false
	}
	out, n, from := slices.Grow(buf[:0], size+stride)[:size+stride], 0, 0
	for from < size {
		base, end := from, min(from+stride, size)
		for marks := markSpecial((*[stride]byte)(text[base:])) & (1<<(end-base) - 1); marks != 0; {
			at := base + bits.TrailingZeros64(marks)
			copyStride(out[n:], text[from:])
			n += at - from
			out[n] = shortEscapes[text[at+1]]
			if text[at] != '\\' || out[n] == 0 {
				return out, false
			}
			n, from, marks = n+1, at+2, marks&^(marks&-marks*3)
		}
		if from < end {
			copyStride(out[n:], text[from:])
			n, from = n+end-from, end
		}
	}
	return out[:n], from == size
}

func copyStride(dst, src []byte) {
	to, from := (*[stride]byte)(dst), (*[stride]byte)(src)
	*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = [16]byte(from[:]), [16]byte(from[16:])
}

// markSpecial returns a bit for each backslash, quote and control character of text.
func markSpecial(text *[stride]byte) (marks uint64) {
	const lows, gather = ^uint64(tops), 0x0002040810204081
	for i := 0; i < stride; i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// Flipping bit 1 swaps the quote with the space, so one sum tells the rest from it and the controls.
		plain := ((word&lows ^ 2*ones) + (0x80-0x21)*ones) & ((word&lows ^ '\\'*ones) + lows)
		marks |= (^(plain | word) & tops * gather) >> 56 << i
	}
	return marks
}
