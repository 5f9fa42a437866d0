package whole

import (
	"encoding/binary"
	"math/bits"
)

// The place of a fold's element is six ordinals. The first three are its position: the piece, the
// block and a count. Places therefore compare as their elements came. The others say where its record is,
// for the message if it fails: the number of the file's name in State.files, the line and the offset.

// An Origin is where a block begins.
type Origin struct {
	File   string
	Line   int64 // from 1; 0 if it is unknown
	Offset int64
}

// A mark is what an Extractor knows of the place of a step.
type mark struct {
	counter      uint64
	line, offset uint32 // within the block
}

// A partOrigin is what all steps of a Part have in common.
type partOrigin struct {
	block              []byte
	file, line, offset uint64
}

func (o *partOrigin) appendPlace(dst []byte, m mark) []byte {
	line := o.line
	if line > 0 {
		line += uint64(m.line)
	}
	dst = appendOrdinal(append(dst, o.block...), m.counter)
	return appendOrdinal(appendOrdinal(appendOrdinal(dst, o.file), line), o.offset+uint64(m.offset))
}

// originOf returns where the record of a place is.
func (s *State) originOf(place []byte) (Origin, error) {
	var ordinals [6]uint64
	for i := range ordinals {
		ordinals[i], place = cutOrdinal(place)
	}
	name, err := s.files.at(int64(ordinals[3]))
	return Origin{string(name), int64(ordinals[4]), int64(ordinals[5])}, err
}

// appendOrdinal appends n so that bytes compare as numbers do, and none begins another.
func appendOrdinal(dst []byte, n uint64) []byte {
	size := (bits.Len64(n) + 7) / 8
	dst = binary.BigEndian.AppendUint64(append(dst, byte(size)), n<<(64-8*size))
	return dst[:len(dst)-8+size]
}

func cutOrdinal(b []byte) (n uint64, rest []byte) {
	for _, c := range b[1:][:b[0]] {
		n = n<<8 | uint64(c)
	}
	return n, b[1+b[0]:]
}
