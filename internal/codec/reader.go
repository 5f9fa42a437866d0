package codec

import (
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/weir-streams/weir/stream"
)

// maxLayers bounds the nesting, and with it the memory, of an input.
const maxLayers = 4

// Options say how to read an input. The zero value reads anything but age.
type Options struct {
	Identities Identities // for age input
	Encoding   string     // of text with no byte-order mark; "" passes the bytes on, and "utf-8" replaces bad ones
	MaxWindow  int64      // the largest window of zstd or xz; 0 is 2 GiB. Memory is up to twice the window in use.

	// Decoders, if more than 1, lets Spread decode so many sections of gzip or zstd at once, and bzip2 as
	// many blocks. The Reader then waits for bytes that it does not need yet, so the source must not be live.
	Decoders int
}

// A Reader yields the text of an input. Until Spread it starts no goroutine, and Read waits
// for the source only when it has nothing to return, so text from a live pipe
// comes out as soon as its writer has flushed it. Text before any damage is
// delivered, and then an *Error.
//
// A UTF-8 byte-order mark is part of the text.
type Reader struct {
	text    io.Reader
	plain   bool
	archive bool
	release []func()

	spreader *spreader // the innermost decoder, if it is one
	direct   *source   // text, if nothing else lies between that and spreader
}

// NewReader recognises the layers of src by their first bytes. It blocks for
// at least one byte, and for more only while they could be the start of a
// signature, which no whole line is. With Identities it also waits out blank
// lines, since age's armor may follow them.
func NewReader(src io.Reader, o Options) (*Reader, error) {
	named, err := lookupCharset(o.Encoding)
	if err != nil {
		return nil, err
	}
	r := &Reader{}
	for depth := 0; ; depth++ {
		s := &source{r: src}
		kind := s.sniff(len(o.Identities) > 0)
		if failed(s.err) && len(s.head) == 0 {
			r.Close()
			return nil, s.err
		}
		if kind == kindTar {
			r.text, r.archive = s, true
			return r, nil
		}
		if kind == kindParquet { // which is no text, whatever its encoding is said to be
			r.text, r.plain = s, depth == 0
			return r, nil
		}
		if kind == unmarked || kind == markUTF8 || kind == markWide {
			r.plain = depth == 0 && kind != markWide && named.encoding == nil
			r.text, err = decodeText(s, kind, named)
			if err != nil {
				r.Close()
				return nil, err
			}
			if r.text == io.Reader(s) && r.spreader != nil {
				r.direct = s
			}
			return r, nil
		}
		l := &layer{name: kind.layer(), src: s}
		if depth == maxLayers {
			err = fmt.Errorf("the input is wrapped in more than %d layers", maxLayers)
		} else {
			l.r, err = r.unwrap(kind, s, o)
		}
		if err != nil {
			r.Close()
			return nil, l.blame(err)
		}
		src = l
	}
}

// PlainReader returns the Reader for text that is known to be plain, and is read without it.
func PlainReader() *Reader { return &Reader{plain: true} }

func (r *Reader) unwrap(k kind, src *source, o Options) (io.Reader, error) {
	maxWindow := uint64(cmp.Or(o.MaxWindow, 2<<30))
	r.spreader = nil
	if o.Decoders > 1 && (k == kindGzip || k == kindZstd) {
		return r.newSpreader(k, src, o.Decoders, maxWindow)
	}
	switch k {
	case kindAge:
		return decrypt(src, o.Identities)
	case kindArmor:
		return decryptArmored(src, o.Identities)
	case kindMangledAge:
		return nil, errMangled
	case kindGzip:
		g := newGzipReader(src)
		r.release = append(r.release, g.release)
		return g, nil
	case kindZstd:
		z, err := newZstdReader(src, maxWindow)
		if err == nil {
			r.release = append(r.release, z.release)
		}
		return z, err
	case kindBzip2:
		if o.Decoders <= 1 {
			return bzip2.NewReader(src), nil
		}
		z := newBzip2Reader(src, o.Decoders)
		r.release = append(r.release, z.release)
		return z, nil
	case kindXZ:
		return newXZReader(src, maxWindow)
	default:
		return nil, refusal(k, src.head)
	}
}

func (r *Reader) newSpreader(k kind, src *source, decoders int, maxWindow uint64) (_ io.Reader, err error) {
	s := &spreader{stored: &storedQueue{src: src}, width: decoders + 1}
	if k == kindGzip {
		s.serial = newSeamedGzip(s.stored)
	} else {
		s.serial, err = newSeamedZstd(s.stored, maxWindow)
	}
	if err == nil {
		r.spreader, r.release = s, append(r.release, s.release)
	}
	return s, err
}

// Spread lets r decode ahead on other goroutines, into slabs of the pool, wherever the data allows it:
// in gzip members and zstd frames of a few megabytes at most, and in what a Writer wrote. It does nothing
// without Options.Decoders. The text stays the same, and so does any failure.
func (r *Reader) Spread(slabs *stream.Pool) {
	const leastSlab = 512
	if r.spreader != nil && slabs.Size >= leastSlab {
		r.spreader.slabs = slabs
	}
}

// Lend returns the next text in a slab of Spread's pool, which is then the caller's. It mostly ends
// with a newline. If the result is nil, the next text or error has to be taken with Read.
func (r *Reader) Lend() *stream.Slab {
	if r.direct == nil || len(r.direct.head) > 0 {
		return nil
	}
	return r.spreader.lend()
}

// Plain reports whether the text is the source byte for byte. If so, the
// caller may drop the Reader and read the source at any offset instead.
func (r *Reader) Plain() bool { return r.plain }

// Archive reports whether Read gives a tar archive, and no text. Each member needs a Reader of its own.
func (r *Reader) Archive() bool { return r.archive }

func (r *Reader) Read(p []byte) (int, error) { return r.text.Read(p) }

// Close frees the decoders. It does not close the source, and must not run
// during a Read.
func (r *Reader) Close() {
	for _, release := range r.release {
		release()
	}
	r.release, r.spreader, r.direct = nil, nil, nil
}

// A layer puts its name on the errors of one decoder.
type layer struct {
	name string
	r    io.Reader
	src  *source
}

func (l *layer) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if failed(err) {
		err = l.blame(err)
	}
	return n, err
}

// blame prefers a failure below, which decoders tend to reword as a cut.
func (l *layer) blame(err error) error {
	if failed(l.src.err) {
		return l.src.err
	}
	if errors.Is(err, io.EOF) { // wrapped, it could pass for the end
		err = io.ErrUnexpectedEOF
	}
	return &Error{Layer: l.name, Err: err}
}

func failed(err error) bool {
	return err != nil && err != io.EOF //nolint:errorlint // only a bare io.EOF is a clean end
}
