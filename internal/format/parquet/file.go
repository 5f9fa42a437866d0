// Package parquet reads Parquet files.
//
// A scan of a [File] rules out the row groups and pages that statistics allow it to (statistics.go), and
// cuts the rest into blocks of rows (scan.go). It reads no page itself. The worker that has a block asks
// for the columns that it needs, as vectors (batch.go). A page is read and decoded by the first worker
// that needs it, and kept until all its rows are done (chunk.go). [Input] makes a run's format of this.
//
// The file's structures and most encodings come from parquet-go. Its reader is not used: it works a
// row at a time, and its package costs every run time at start-up.
package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/vector"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 8 // the footer's length, and the magic again

	maxFooter = 256 << 20
)

// An Error says that a file is damaged, or uses a feature that cannot be read. Any other error
// of this package's reading is the source's own.
type Error struct {
	message string
	cause   error // or nil
}

func (e *Error) Error() string { return e.message }
func (e *Error) Unwrap() error { return e.cause }

func damaged(what string, args ...any) error {
	return &Error{message: "damaged Parquet file: " + fmt.Sprintf(what, args...)}
}

func unsupported(what string, args ...any) error {
	return &Error{message: "cannot read Parquet with " + fmt.Sprintf(what, args...)}
}

// inColumn adds a column's name to an *Error.
func inColumn(err error, path string) error {
	if bad := new(Error); errors.As(err, &bad) {
		return &Error{fmt.Sprintf("%s (column %q)", bad.message, path), bad.cause}
	}
	return err
}

// catchPanic is deferred by what hands a file's bytes to another package's decoder.
func catchPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged("%v", cause)
	}
}

// A File is a Parquet file whose footer has been read. Any number of goroutines may use it.
type File struct {
	source  io.ReaderAt
	dataEnd int64 // where the footer starts
	footer  footer
	root    *vector.Node
	columns int
	rows    int64
	room    int64   // for a row group
	tail    excerpt // what was read along with the footer, where the page index often lies
}

// An excerpt is some bytes of a file.
type excerpt struct {
	offset int64
	data   []byte
}

// Open reads the footer of a file of this size. The source must allow reads at the same time.
// maxWindow is that of package codec, and bounds the memory that the file may ask for.
func Open(source io.ReaderAt, size, maxWindow int64) (*File, error) {
	return open(source, size, maxWindow, input.TailSize)
}

// localTail is how much of the end of a file is read at first, where a second read costs little.
const localTail = 4 << 10

func open(source io.ReaderAt, size, maxWindow, tail int64) (*File, error) {
	maxWindow = cmp.Or(maxWindow, 2<<30)
	f := &File{source: source, room: windowsOfRoom * maxWindow}
	encoded, err := f.readFooter(size, tail, min(maxWindow, maxFooter))
	if err != nil {
		return nil, err
	}
	f.dataEnd = size - trailerSize - int64(len(encoded))
	if _, err := decodeThrift(encoded, &f.footer); err != nil {
		return nil, damaged("its footer cannot be decoded: %v", err)
	}
	f.root, f.columns, err = readSchema(f.footer.Schema)
	if err != nil {
		return nil, err
	}
	for _, g := range f.footer.Groups {
		if len(g.Chunks) != f.columns || g.Rows < 0 || f.rows+g.Rows < 0 {
			return nil, damaged("a row group does not match the schema")
		}
		f.rows += g.Rows
	}
	// Some early writers left the total at zero.
	if f.footer.Rows != 0 && f.footer.Rows != f.rows {
		return nil, damaged("its footer counts %d rows, and its row groups %d", f.footer.Rows, f.rows)
	}
	return f, nil
}

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.rows }

// Table describes all the columns of the file.
func (f *File) Table() *vector.Table { return &vector.Table{Root: f.root, Metadata: f.footer.Metadata} }

func (f *File) readFooter(size, tailSize, limit int64) ([]byte, error) {
	source, tail := f.source, make([]byte, min(size, tailSize))
	f.tail = excerpt{size - int64(len(tail)), tail}
	if err := readAt(source, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	end := len(tail) - trailerSize
	switch {
	case end >= len(magic) && string(tail[end+4:]) == encryptedMagic:
		return nil, unsupported("modular encryption")
	case end < len(magic) || string(tail[end+4:]) != magic:
		head := make([]byte, len(magic))
		if n, _ := source.ReadAt(head, 0); n == len(head) && string(head) != magic {
			return nil, &Error{message: "it is not a Parquet file"}
		}
		return nil, damaged("it has no footer, so it was cut short or is still being written")
	}
	length := int64(binary.LittleEndian.Uint32(tail[end:]))
	switch {
	case length > size-trailerSize-int64(len(magic)):
		return nil, damaged("its footer is longer than the file")
	case length > limit:
		return nil, tooLarge("the Parquet footer is", limit)
	case length <= int64(end):
		return tail[end-int(length) : end], nil
	}
	footer := make([]byte, length)
	missing := len(footer) - end
	copy(footer[missing:], tail)
	return footer, readAt(source, footer[:missing], size-trailerSize-length)
}

func readAt(source io.ReaderAt, p []byte, offset int64) error {
	n, err := source.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it became shorter while it was read")
	}
	return err
}

// decodeThrift fills the structure that into points to, which then shares data. It returns the
// number of bytes that it took.
func decodeThrift(data []byte, into any) (n int, err error) {
	defer catchPanic(&err)
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	err = thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}
