package xz

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"slices"
)

// A source reads the fields of a stream. After an error it gives zeros.
type source struct {
	r      *bufio.Reader
	err    error  // the first; never io.EOF
	offset uint64 // bytes taken
	sum    uint32 // the CRC-32 of those taken since it was set to 0
}

// fill reads all of p, and returns how much of that was there.
func (s *source) fill(p []byte) (n int) {
	if s.err == nil {
		n, s.err = io.ReadFull(s.r, p)
	}
	if s.err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure already
		s.err = io.ErrUnexpectedEOF
	}
	clear(p[n:])
	s.offset, s.sum = s.offset+uint64(len(p)), crc32.Update(s.sum, crc32.IEEETable, p)
	return n
}

func (s *source) byte() byte {
	var b [1]byte
	s.fill(b[:])
	return b[0]
}

// size reads a size in the header of a chunk, which is stored less one, high byte first.
func (s *source) size() int { return int(s.byte())<<8 + int(s.byte()) + 1 }

// ReadByte lets package binary read from s.
func (s *source) ReadByte() (byte, error) { return s.byte(), nil }

// number reads an integer of variable length.
func (s *source) number() uint64 {
	n, err := binary.ReadUvarint(s)
	if err != nil && s.err == nil {
		s.err = errCorrupt
	}
	return n
}

// skipPadding moves to the next aligned offset, and reports whether only zeros lay before it.
func (s *source) skipPadding() bool {
	for s.offset%alignment != 0 {
		if s.byte() != 0 {
			return false
		}
	}
	return true
}

// endsWithSum reads a CRC-32, and reports whether it is that of the bytes before it.
func (s *source) endsWithSum() bool {
	var stored [4]byte
	want := s.sum
	s.fill(stored[:])
	return binary.LittleEndian.Uint32(stored[:]) == want
}

// A blockHeader says how to decode a block. Its sizes are optional.
type blockHeader struct {
	length       uint64 // of the header itself
	stored, text uint64 // of the chunks and of their text, or unstated
	window       uint64
}

const unstated = 1<<64 - 1

// parseBlockHeader takes the bytes between a header's size and its checksum.
func parseBlockHeader(fields []byte) (blockHeader, error) {
	const (
		moreFilters, reserved, hasStored, hasText = 0x03, 0x3c, 0x40, 0x80
		lzma2, largestWindow                      = 0x21, 40
	)
	h := blockHeader{length: uint64(len(fields)) + 5, stored: unstated, text: unstated}
	s := source{r: bufio.NewReaderSize(bytes.NewReader(fields), len(fields))}
	flags := s.byte()
	if flags&hasStored != 0 {
		h.stored = s.number()
	}
	if flags&hasText != 0 {
		h.text = s.number()
	}
	filter, properties, window := s.number(), s.number(), s.byte()
	switch {
	case s.err != nil || flags&reserved != 0:
		return h, errCorrupt
	case flags&moreFilters != 0 || filter != lzma2:
		return h, errFilter
	case properties != 1 || window > largestWindow || len(bytes.TrimRight(fields[s.offset:], "\x00")) > 0:
		return h, errCorrupt
	}
	h.window = uint64(2|window&1) << (window/2 + 11)
	return h, nil
}

// allows reports whether a block may have so many stored bytes, with those of its header, and so much text.
func (h blockHeader) allows(stored, text uint64) bool {
	return (h.stored == unstated || h.stored == stored-h.length) && (h.text == unstated || h.text == text)
}

// An index stands for a list of the sizes of blocks, in bounded memory.
type index struct {
	count uint64
	sum   uint32
}

func (x *index) add(stored, text uint64) {
	sizes := binary.AppendUvarint(binary.AppendUvarint(nil, stored), text)
	x.count, x.sum = x.count+1, crc32.Update(x.sum, crc32.IEEETable, sizes)
}

// newCheck returns the hash that the flags of a stream name, or nil if they name none.
func newCheck(flags [2]byte) (hash.Hash, error) {
	switch binary.BigEndian.Uint16(flags[:]) {
	case 0x00:
		return nil, nil
	case 0x01:
		return crc32.NewIEEE(), nil
	case 0x04:
		return crc64.New(crc64.MakeTable(crc64.ECMA)), nil
	case 0x0a:
		return sha256.New(), nil
	}
	return nil, errors.New("the stream has a kind of checksum that is not known")
}

// takeSum returns the sum of a check as a block stores it, and resets the check.
func takeSum(check hash.Hash) []byte {
	if check == nil {
		return nil
	}
	sum := check.Sum(nil)
	check.Reset()
	if len(sum) != sha256.Size {
		slices.Reverse(sum) // a CRC is stored low byte first
	}
	return sum
}
