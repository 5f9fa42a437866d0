// Package input is the first stage of a run: it turns names into files, and a file into its text,
// with encryption, compression and text encodings taken off. It knows nothing of records.
package input

import (
	"context"
	"io"
	"os"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// A Source gives the files of a run, in order.
type Source interface {
	// Files starts at from, which is the zero Position or one that an earlier run reached.
	Files(from Position) stream.Stream[*File]
	// Close frees the files that are still open, once nothing reads them any more. Its error says
	// that one of them changed while it was read.
	Close() error
}

// A Position is a place between records. Its fields are part of the journal's format.
type Position struct {
	File   int   `json:"input"`            // files that are done
	Member int   `json:"member,omitempty"` // if the next is an archive, the member that is next in it, from 1
	Offset int64 `json:"offset"`           // bytes of the next one's text that are done
	Lines  int64 `json:"lines"`            // newlines in them
}

// Options say how files are reached and opened. All but Codec, SkipsColumns and Stop are required.
type Options struct {
	Store   *store.Store
	Codec   codec.Options
	Monitor *progress.Monitor
	Spool   *spool.Spool // holds a long listing
	Workers int          // how many files, or sections of one, are decompressed at once
	// SkipsColumns is set if the run reads Parquet as a table. It reports whether the run may do without
	// some of the columns or rows.
	SkipsColumns func() bool
	// Stop, if set, ends an input that is a pipe or the like with ErrStopped, once it is closed.
	Stop <-chan struct{}
	// Warn is told what a user must not miss, and Notify what is only good to know, from any goroutine.
	Warn, Notify func(text string)
}

// codecFor returns how to decode a file of so many stored bytes; -1 is an unknown number.
func (o *Options) codecFor(size int64, live bool) codec.Options {
	const worthSpreading = 128 << 10
	c := o.Codec
	if !live && (size < 0 || size >= worthSpreading) {
		c.Decoders = min(o.Workers, maxDecoders)
	}
	return c
}

// A Request asks for one input, or for all that a pattern matches.
type Request struct {
	// Name is a path, "-", an http(s):// URL or an s3:// name, or a [Tree]. With a Reader it is only a
	// label for errors, rejects and input_filename.
	Name string

	// Reader, if set, is read in place of Name and is not closed. An *os.File that is a regular
	// file is read in parallel, from its current offset. If the run ends while a Read of anything
	// but a file is blocked, that Read is abandoned with its buffer.
	Reader io.Reader

	// Range, if set, keeps only the records that begin within it, so that ranges which tile an input
	// hold each record once. An input that cannot be split, such as a compressed one, belongs whole
	// to the range that starts at 0, and the others are empty.
	Range *Range
	// Version, if set, is the version that package store reported for Name; any other is an error.
	Version string
	Size    int64 // of that version, if it is known and not 0
	// View is what a listing or a catalog says of the file. Without it or a Version, the keys in
	// the folders of Name give the fields.
	View view.View
}

func (r Request) remote() bool {
	kind := store.KindOf(r.Name)
	return r.Reader == nil && (kind == store.S3 || kind == store.HTTP)
}

// Label returns the name as it may be shown or stored.
func (r Request) Label() string {
	if r.Reader != nil && r.Name != "-" {
		return r.Name
	}
	return store.Display(r.Name)
}

// stat describes the local file that r asks for, if it is one.
func (r Request) stat() (os.FileInfo, error) {
	file, isFile := r.Reader.(*os.File)
	switch {
	case isFile:
		return file.Stat()
	case r.Reader == nil && r.Name == "-":
		return os.Stdin.Stat()
	case r.Reader == nil && store.KindOf(r.Name) == store.Local:
		return os.Stat(r.Name)
	}
	return nil, os.ErrNotExist
}

// A Range is the stored bytes from Start up to, but not including, End.
type Range struct{ Start, End int64 }

// A File is one input of a run. A record never continues from one into the next.
type File struct {
	Request Request // with no pattern left in it
	Label   string  // for messages, rejects and input_filename
	Size    int64   // as stored; -1 if unknown
	Version string  // as it was listed; "" if it has none, or none was asked for

	Index  int      // among the files of the run
	Member int      // in an archive, from 1, whose Index it shares; else 0
	Before int64    // stored bytes that the run takes of the files before it
	From   Position // where reading starts: not at offset 0 only in a run that resumes
	Last   bool     // no file follows
	// Followed says that the next file is at hand, so that this one can wait to share a block with it.
	Followed bool
	Repeated bool // as in a Piece

	opener *opener
	origin string // of a Piece
	inTree bool
	early  early
	read   int64 // stored bytes, once it has been read
}

// DeletedRows blocks until it has read which rows of f no longer count. It returns nil if all do.
func (f *File) DeletedRows(ctx context.Context) (*view.RowSet, error) {
	if f.Request.View.Deletions == nil {
		return nil, nil
	}
	return f.Request.View.Deletions.Load(ctx, f.opener.options.Store)
}

// End is the position after f.
func (f *File) End() Position {
	if f.Member > 0 {
		return Position{File: f.Index, Member: f.Member + 1}
	}
	return Position{File: f.Index + 1}
}

// Start is where this run's share of the file begins, in stored bytes.
func (f *File) Start() int64 {
	if f.Request.Range == nil {
		return 0
	}
	return f.Request.Range.Start
}

// Share is how many stored bytes this run takes of the file, or -1 if that is unknown.
func (f *File) Share() int64 {
	if f.Request.Range == nil {
		return f.Size
	}
	return f.Request.Range.End - f.Request.Range.Start
}

// Taken is Share for a file that has been read: by then its size is known, and may have grown.
func (f *File) Taken() int64 {
	if f.Request.Range != nil {
		return f.Share()
	}
	return max(f.Size, f.read)
}
