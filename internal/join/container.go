package join

import (
	"bytes"
	"encoding/binary"
)

// parse takes apart p.message, which is a line of a container's log file. It leaves a line that it cannot
// read as it is, in the lane for those, and reports false for a blank one.
func (j *Joiner) parse(p *part) bool {
	line := bytes.TrimSuffix(p.message, []byte{'\r'})
	switch {
	case len(line) == 0:
		return false
	case p.tooLarge || len(line) > j.options.MaxRecord:
	case line[0] == '{' && j.parseDocker(p, line), parseCRI(p, line):
		return true
	}
	p.lane, p.time, p.message, p.last = unreadable, nil, line, true
	return true
}

// parseCRI reads "TIME STREAM TAGS MESSAGE", as containerd and CRI-O write it. The first of the tags, which
// colons divide, is F on the last part of a line and P on the others.
func parseCRI(p *part, line []byte) bool {
	time, rest, _ := bytes.Cut(line, []byte{' '})
	const stream = len("stdout ")
	if len(rest) <= stream || rest[stream-1] != ' ' || !p.setSource(time, rest[:stream-1]) {
		return false
	}
	tags, message := rest[stream:], rest[len(rest):]
	for i, c := range tags {
		if c == ' ' {
			tags, message = tags[:i], tags[i+1:]
			break
		}
	}
	if len(tags) == 0 || len(tags) > 1 && tags[1] != ':' {
		return false
	}
	p.last = tags[0] == 'F'
	if !p.last { // a return before the end of a part is text
		message = p.message[len(line)-len(message):]
	}
	p.message = message
	return p.last || tags[0] == 'P'
}

// setSource reports whether a time and the name of a stream are such, and gives them to p.
func (p *part) setSource(time, stream []byte) bool {
	switch string(stream) {
	case "stdout":
		p.lane = stdout
	case "stderr":
		p.lane = stderr
	default:
		return false
	}
	p.time = time
	return isTime(time)
}

const ones, tops = 0x0101010101010101, 0x8080808080808080

// isTime reports whether text has the shape of an RFC 3339 time, and so needs no escapes in JSON.
func isTime(text []byte) bool {
	if len(text) < len("2006-01-02T15:04:05Z") || len(text) > len("2006-01-02T15:04:05.999999999+07:00") {
		return false
	}
	// Each byte must be ASCII from + to Z. The sums carry into a byte's top bit from + on, and past Z.
	var foreign uint64
	for i := 0; i < len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[min(i, len(text)-8):])
		foreign |= word | ^(word + (0x80-'+')*ones) | (word + (0x7f-'Z')*ones)
	}
	return foreign&tops == 0 && text[4] == '-' && text[10] == 'T' && text[13] == ':'
}
