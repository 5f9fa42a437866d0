package remote

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// A Reader reads a remote range through as many requests as it takes.
type Reader struct {
	Context context.Context
	Label   string // for errors
	// Request returns the bytes from offset on, of the same version as before.
	Request     func(ctx context.Context, offset int64) (io.ReadCloser, error)
	Offset      int64 // of the next byte
	End         int64 // -1 is wherever an answer ends cleanly; Request may set it
	MaxAttempts int   // as in Retrier

	body    io.ReadCloser
	retrier Retrier // since the last byte
	start   int64   // of body
	lost    error   // why the last body ended without a byte
}

// Connect blocks until a request is answered. Read calls it when that is due.
func (r *Reader) Connect() error {
	r.retrier.MaxAttempts = r.MaxAttempts
	if r.lost != nil {
		if err := r.retrier.backOff(r.Context, r.lost); err != nil {
			return err
		}
	}
	return r.retrier.Do(r.Context, func(ctx context.Context) (err error) {
		r.start = r.Offset
		r.body, err = r.Request(ctx, r.Offset)
		return err
	})
}

func (r *Reader) Read(p []byte) (int, error) {
	for len(p) > 0 {
		if r.End >= 0 && r.Offset >= r.End {
			return 0, io.EOF
		}
		if r.body == nil {
			if err := r.Connect(); err != nil {
				return 0, Failure(r.Label, fmt.Errorf("at byte %d: %w", r.Offset, err))
			}
		}
		if r.End > r.Offset {
			p = p[:min(int64(len(p)), r.End-r.Offset)]
		}
		n, err := r.body.Read(p)
		r.Offset += int64(n)
		if err == io.EOF && r.End < 0 {
			r.End = r.Offset
		}
		if err != nil {
			r.Close()
		}
		if err != nil && r.Offset == r.start {
			r.lost = fmt.Errorf("the connection was lost: %w", err)
		}
		if n > 0 {
			r.retrier, r.lost = Retrier{}, nil
			return n, nil
		}
	}
	return 0, nil
}

// Close drops the answer that is being read.
func (r *Reader) Close() {
	if r.body != nil {
		_ = r.body.Close()
		r.body = nil
	}
}

// ByteRange is the Range header for offset up to end, which may be -1.
func ByteRange(offset, end int64) string {
	if end < 0 {
		return fmt.Sprintf("bytes=%d-", offset)
	}
	return fmt.Sprintf("bytes=%d-%d", offset, end-1)
}

// ParseContentRange reads "bytes 5-9/20", with -1 for what is absent or unreadable.
func ParseContentRange(header string) (start, size int64) {
	number := func(s string) int64 {
		if n, err := strconv.ParseInt(s, 10, 64); err == nil && n >= 0 {
			return n
		}
		return -1
	}
	span, total, _ := strings.Cut(strings.TrimPrefix(header, "bytes "), "/")
	first, _, _ := strings.Cut(span, "-")
	return number(first), number(total)
}

// AskForStoredBytes sets Accept-Encoding, without which a server may choose any coding.
func AskForStoredBytes(h http.Header) { h.Set("Accept-Encoding", "identity") }

// CheckCoding refuses a Content-Encoding whose bytes would be taken for text,
// since they cannot be recognised by their content as gzip and zstd are.
func CheckCoding(coding string) error {
	for name := range strings.SplitSeq(strings.ToLower(coding), ",") {
		switch name := strings.TrimSpace(name); name {
		case "br", "deflate", "compress":
			return Final(fmt.Errorf("it is served with Content-Encoding %s; only gzip and zstd can be read", name))
		}
	}
	return nil
}
