package codec

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"
)

// This file recognises the formats whose first bytes alone could also be those of text.

// TarBlockSize is the length of a header in a tar archive, and the unit of all its parts.
const TarBlockSize = 512

// isTar reports whether head begins with a tar header whose checksum is right.
func isTar(head []byte) bool {
	const sumStart, sumEnd = 148, 156
	if len(head) < TarBlockSize || bytes.IndexByte(head[:TarBlockSize], 0) < 0 {
		return false
	}
	stated, err := strconv.ParseUint(string(bytes.Trim(head[sumStart:sumEnd], " \x00")), 8, 32)
	var sum uint64
	for i, b := range head[:TarBlockSize] {
		if sumStart <= i && i < sumEnd {
			b = ' '
		}
		sum += uint64(b)
	}
	return err == nil && sum == stated
}

// isZlib reports whether head has a zlib header, and then data that inflates.
func isZlib(head []byte) bool {
	const deflate = 8
	if len(head) < 8 || head[0]&0x8f != deflate || (int(head[0])<<8|int(head[1]))%31 != 0 {
		return false
	}
	z, err := zlib.NewReader(bytes.NewReader(head))
	if err != nil {
		return false
	}
	_, err = io.Copy(io.Discard, z)
	// A few letters can inflate by chance, but then have no checksum to end with.
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF) && slices.ContainsFunc(head, isControl) && !utf8.Valid(head)
}

// isORC reports whether head has ORC's three letters, and then the lengths that open its first stripe.
func isORC(head []byte) bool {
	return bytes.HasPrefix(head, []byte("ORC")) && slices.ContainsFunc(head[:min(len(head), 8)], isControl)
}

// IsParquet reports whether head has Parquet's four letters, and then the start of a page or a footer.
func IsParquet(head []byte) bool {
	return (bytes.HasPrefix(head, []byte("PAR1")) || bytes.HasPrefix(head, []byte("PARE"))) &&
		slices.ContainsFunc(head[:min(len(head), 8)], isControl)
}

// isControl reports whether b is a character that text does not have.
func isControl(b byte) bool { return b < '\t' || b > '\r' && b < 0x1b }

// identifyBinary is identify for the formats of this file. On a live pipe it waits for more only
// while head is too short to tell, and cannot hold a whole record.
func identifyBinary(head []byte, ended bool) (k kind, sure bool) {
	switch {
	case isTar(head):
		return kindTar, true
	case IsParquet(head):
		return kindParquet, true
	case isZlib(head):
		return kindZlib, true
	case isORC(head):
		return kindORC, true
	}
	mayHoldRecord := bytes.ContainsRune(head, '\n') || bytes.ContainsAny(head, "\r\t []{\"") && !bytes.ContainsRune(head, 0)
	return unmarked, ended || len(head) >= TarBlockSize || mayHoldRecord
}

// refusal is the error for a kind that is recognised and not read. head is the start of the input.
func refusal(k kind, head []byte) error {
	advice := "unpack it into a pipe"
	switch k {
	case kindZip:
		if bytes.Contains(head, []byte("[Content_Types].xml")) || bytes.Contains(head, []byte("xl/")) {
			return errors.New("this looks like an xlsx workbook or another Office file, which weir does not read; save it as CSV")
		}
		advice = "unpack it, or pipe it from unzip -p"
	case kindAvro, kindORC, kindSQLite:
		advice = "export it as JSON, CSV or Parquet"
	}
	return errors.New("weir does not read this format; " + advice)
}
