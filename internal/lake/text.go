package lake

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"sync"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// textFormat is that of a dataset of raw output, in which nothing tells where a row ends.
const textFormat = "txt"

// textRows reads the chosen rows of a file that is not Parquet, byte for byte as they are stored, after its
// header if it has one. It opens the file at the first call.
type textRows struct {
	ctx     context.Context //nolint:containedctx // it governs Read
	holding *holding
	chosen  choice
	whole   bool // every row is chosen

	mu      sync.Mutex // a run that fails may close it during a Read
	stored  *store.Input
	decoded *codec.Reader
	rows    *bufio.Scanner
	next    uint64 // the number of the next row
	unread  []byte // of the header, or of the present row
	err     error  // that follows unread
}

func (h *holding) newTextRows(ctx context.Context, c choice) *textRows {
	return &textRows{ctx: ctx, holding: h, chosen: c, whole: c.count() == c.file.Records}
}

// open leaves the header in t.unread.
func (t *textRows) open() (err error) {
	h := t.holding
	t.stored, err = h.options.Store.Open(t.ctx, t.chosen.file.Location(h.dir), store.Range{})
	if err != nil {
		return err
	}
	t.decoded, err = codec.NewReader(t.stored, codec.Options{Identities: h.options.Identities})
	if err != nil {
		return err
	}
	t.rows = bufio.NewScanner(t.decoded)
	t.rows.Buffer(make([]byte, min(pieceSize, 8*t.chosen.file.Size)), math.MaxInt)
	t.rows.Split(func(text []byte, atEnd bool) (int, []byte, error) {
		size := rowSize(h.layout.Format, text)
		if size == 0 && atEnd {
			size = len(text)
		}
		if size == 0 {
			return 0, nil, nil
		}
		return size, text[:size], nil
	})
	if h.layout.IsTable() && hasHeader(h.layout.Columns) && t.rows.Scan() {
		t.unread = t.rows.Bytes()
	}
	return t.rows.Err()
}

// takeHeader returns the header, which Read then leaves out. It must be the first call.
func (t *textRows) takeHeader() ([]byte, error) {
	if err := t.open(); err != nil {
		return nil, t.failure(err)
	}
	header := slices.Clone(t.unread)
	t.unread = nil
	return header, nil
}

func (t *textRows) Read(p []byte) (n int, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rows == nil && t.err == nil {
		t.err = t.open()
	}
	for n < len(p) && t.err == nil {
		if len(t.unread) == 0 {
			t.unread, t.err = t.nextChosen()
		}
		copied := copy(p[n:], t.unread)
		n, t.unread = n+copied, t.unread[copied:]
	}
	if t.err != nil {
		t.free()
	}
	return n, t.err
}

func (t *textRows) nextChosen() ([]byte, error) {
	for t.rows.Scan() {
		t.next++
		if t.whole || t.chosen.rows.Contains(t.next-1) {
			return t.rows.Bytes(), nil
		}
	}
	if listed := t.chosen.file.Records; t.rows.Err() == nil && int64(t.next) != listed && t.holding.layout.Format != textFormat {
		return nil, fmt.Errorf("it has %s, and not the %d that were written", countRows(int64(t.next)), listed)
	}
	return nil, cmp.Or(t.rows.Err(), io.EOF)
}

func (t *textRows) failure(err error) error {
	return &fault.InputError{Name: store.Display(t.chosen.file.Location(t.holding.dir)), Err: err}
}

// close waits for a Read in progress, so the context must have ended if there can be one.
func (t *textRows) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = cmp.Or(t.err, fs.ErrClosed)
	t.free()
}

func (t *textRows) free() {
	if t.decoded != nil {
		t.decoded.Close()
	}
	if t.stored != nil {
		t.stored.Close()
	}
	t.decoded, t.stored, t.rows = nil, nil, nil
}

// rowSize returns the size of the first row of text, which weir has written in the given format, with its
// newline. It returns 0 if text holds no whole row.
func rowSize(fileFormat string, text []byte) int {
	if fileFormat == "ndjson" || fileFormat == textFormat {
		return bytes.IndexByte(text, '\n') + 1
	}
	// A row ends at a newline that is not in quotes, nor in the brackets of indented JSON.
	isJSON, quoted, depth := fileFormat == "json", false, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && isJSON && c == '\\':
			i++
		case quoted:
		case c == '\n' && depth == 0:
			return i + 1
		case isJSON && (c == '{' || c == '['):
			depth++
		case isJSON && (c == '}' || c == ']'):
			depth--
		}
	}
	return 0
}

// copyText adds the chosen rows of files to those of p. A file's rows stay together, and under their header.
func (w *Writer) copyText(h *holding, p *partition, chosen []choice) error {
	var header []byte
	for _, c := range chosen {
		rows := h.newTextRows(w.ctx, c)
		own, err := rows.takeHeader()
		if err == nil && p.file != nil && (w.full(p.file) || !bytes.Equal(own, header)) {
			err = w.finishFile(p)
		}
		if err == nil {
			err = w.copyRows(p, own, rows)
		}
		rows.close()
		if err != nil {
			return err
		}
		header = own
	}
	return w.finishFile(p)
}

func (w *Writer) copyRows(p *partition, header []byte, from *textRows) error {
	piece := make([]byte, 0, min(pieceSize, 8*from.chosen.file.Size)+int64(len(header))+1)
	if p.file == nil {
		if err := w.startFile(p); err != nil {
			return err
		}
		piece = append(piece, header...)
	}
	p.file.records += from.chosen.count()
	for ended := false; !ended; piece = piece[:0] {
		n, err := from.Read(piece[len(piece):cap(piece)])
		ended = errors.Is(err, io.EOF)
		if err != nil && !ended {
			return from.failure(err)
		}
		if err := w.add(p, rows{text: piece[:len(piece)+n]}, nil); err != nil {
			return err
		}
	}
	return nil
}
