package lake

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"io"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// An upsert holds the results of one commit in the spool, until it is known which of them is the last
// with its key. It then finds the dataset's rows that have one of those keys.
type upsert struct {
	form    keyForm
	spool   *spool.Spool
	chunks  *spool.Buffer // their frames, one chunk after another
	sizes   []int         // of the chunks
	results *spool.Sorter // the number of each result, by its key
}

func newUpsert(s *spool.Spool, form keyForm) *upsert {
	return &upsert{form: form, spool: s, chunks: s.NewBuffer(), results: s.NewSorter()}
}

func (u *upsert) close() {
	u.chunks.Close()
	u.results.Close()
}

// hold takes the frames of a chunk.
func (u *upsert) hold(frames []byte) error {
	var number [8]byte
	for text := frames; len(text) > 0; {
		f, size := cutFrame(text)
		text = text[size:]
		if !f.isRow {
			continue
		}
		if err := u.results.Add(f.key, binary.BigEndian.AppendUint64(number[:0], uint64(u.results.Len()))); err != nil {
			return err
		}
	}
	u.sizes = append(u.sizes, len(frames))
	_, err := u.chunks.Write(frames)
	return err
}

// release gives write the frames of the results that are the last with their keys, in order.
func (u *upsert) release(ctx context.Context, write func(frames []byte) error) error {
	outdated, err := u.findOutdated(ctx)
	if err != nil {
		return err
	}
	var text []byte
	var number uint64
	held := u.chunks.Reader()
	for _, size := range u.sizes {
		text = slices.Grow(text[:0], size)[:size]
		if _, err := io.ReadFull(held, text); err != nil {
			return err
		}
		kept := text[:0]
		for rest := text; len(rest) > 0; {
			f, size := cutFrame(rest)
			if !f.isRow || !outdated.Contains(number) {
				kept = append(kept, rest[:size]...)
			}
			if f.isRow {
				number++
			}
			rest = rest[size:]
		}
		if err := cmp.Or(context.Cause(ctx), write(kept)); err != nil {
			return err
		}
	}
	return nil
}

// findOutdated sorts the keys, and returns the numbers of the results that have the key of a later one.
func (u *upsert) findOutdated(ctx context.Context) (*roaring64.Bitmap, error) {
	if err := u.results.Sort(ctx); err != nil {
		return nil, err
	}
	outdated, results := roaring64.New(), u.results.Rows()
	var lastKey []byte // no key is empty
	var last uint64
	for results.Next() {
		key, number := results.Row()
		if bytes.Equal(key, lastKey) {
			outdated.Add(last)
		}
		lastKey, last = append(lastKey[:0], key...), binary.BigEndian.Uint64(number)
	}
	return outdated, results.Err()
}

// findRows returns the rows that have the key of a result. It follows release. Workers pass over most
// rows by a filter, and the keys of the others are sorted and held against those of the results.
func (u *upsert) findRows(ctx context.Context, h *holding) ([]choice, error) {
	if u.results.Len() == 0 {
		return nil, nil
	}
	filter, err := u.newFilter()
	if err != nil {
		return nil, err
	}
	candidates := u.spool.NewSorter()
	defer candidates.Close()
	var number [8]byte
	search := scanner{newMarker: filter.newMarker, forget: candidates.Close, visit: func(row int64, key []byte) error {
		return candidates.Add(key, binary.BigEndian.AppendUint64(number[:0], uint64(row)))
	}}
	if err := search.runAll(ctx, h, h.options.Rule.Text, h.files); err != nil {
		return nil, err
	}
	if err := candidates.Sort(ctx); err != nil {
		return nil, err
	}
	rows, keys, err := matchKeys(u.results.Rows(), candidates.Rows())
	if err == nil && rows.GetCardinality() > keys { // as it would be if a part of the key were misspelt
		err = h.checkPaths(ctx)
	}
	return divide(h.files, rows), err
}

// matchKeys returns the numbers of the candidates whose keys are among those of the results, and how many
// different keys they have.
func matchKeys(results, candidates spool.Cursor) (rows *roaring64.Bitmap, keys uint64, _ error) {
	rows = roaring64.New()
	matched := false // the present result
	for more := results.Next() && candidates.Next(); more; {
		wanted, _ := results.Row()
		key, number := candidates.Row()
		order := bytes.Compare(wanted, key)
		if order < 0 {
			matched, more = false, results.Next()
			continue
		}
		if order == 0 {
			rows.Add(binary.BigEndian.Uint64(number))
			if !matched {
				matched, keys = true, keys+1
			}
		}
		more = candidates.Next()
	}
	return rows, keys, errors.Join(results.Err(), candidates.Err())
}

// A keyFilter is a Bloom filter whose bits for one key lie in one word.
type keyFilter struct {
	form  keyForm
	seed  maphash.Seed
	words []uint64
}

// newFilter returns a filter that holds the keys of the results, in at most an eighth of the budget.
func (u *upsert) newFilter() (*keyFilter, error) {
	const keysInWord, wordSize = 2, 8
	words := min(u.results.Len()/keysInWord, u.spool.Limit()/8/wordSize) + 1
	f := &keyFilter{u.form, maphash.MakeSeed(), make([]uint64, words)}
	rows := u.results.Rows()
	for rows.Next() {
		key, _ := rows.Row()
		word, mask := f.place(key)
		*word |= mask
	}
	return f, rows.Err()
}

func (f *keyFilter) place(key []byte) (word *uint64, mask uint64) {
	hash := maphash.Bytes(f.seed, key)
	index, _ := bits.Mul64(hash, uint64(len(f.words)))
	return &f.words[index], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

// newMarker is a scanner's. A row's mark is its key, if the filter may hold that.
func (f *keyFilter) newMarker() func([]byte, value.Value) []byte {
	var arena value.Arena
	return func(dst []byte, key value.Value) []byte {
		arena.Reset()
		mark := f.form.append(&arena, dst, key)
		if word, mask := f.place(mark[len(dst):]); *word&mask != mask {
			return mark[:len(dst)]
		}
		return mark
	}
}
