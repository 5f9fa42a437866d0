package lake

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/store"
)

// A bucket is S3 in memory, with its conditional writes and its uploads.
type bucket struct {
	mu      sync.Mutex
	objects map[string]object
	uploads map[string]object // by ticket
	serial  int
}

type object struct {
	name, tag string // the tag is the ticket of the upload that made it, if one did
	data      []byte
}

func newBucket() *bucket { return &bucket{objects: map[string]object{}, uploads: map[string]object{}} }

// A link is one run's way to a bucket. Each request is a step.
type link struct {
	*bucket
	failAt    int    // the step that fails, from 1
	lostReply bool   // it takes effect all the same
	dead      bool   // every later step fails too
	meanwhile func() // instead of failing, this runs before it
	steps     int
}

var errAway = errors.New("the store is away")

// connecting hands a link to the next Store that connects.
var connecting = make(chan *link, 1)

func init() {
	store.RegisterS3(func(context.Context, store.S3Options) (store.ObjectStore, error) { return <-connecting, nil })
}

func (l *link) store() *store.Store {
	s := new(store.Store)
	connecting <- l
	_ = s.AbortUploads(context.Background(), "s3://b/", nil)
	return s
}

func (l *link) step(do func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.steps++
	switch {
	case l.steps == l.failAt && l.meanwhile != nil:
		l.mu.Unlock()
		l.meanwhile()
		l.mu.Lock()
	case l.steps == l.failAt && l.lostReply:
		_ = do()
		return errAway
	case l.steps == l.failAt, l.dead && l.steps > l.failAt:
		return errAway
	}
	return do()
}

func (l *link) newTag() string {
	l.serial++
	return strconv.Itoa(l.serial)
}

func (o object) info() store.Info {
	return store.Info{Name: o.name, Size: int64(len(o.data)), Version: o.tag}
}

func (l *link) Stat(ctx context.Context, o store.Object) (store.Info, error) {
	info, _, err := l.Open(ctx, o, store.Range{})
	return info, err
}

func (l *link) Open(_ context.Context, o store.Object, _ store.Range) (info store.Info, body io.ReadCloser, _ error) {
	err := l.step(func() error {
		found, ok := l.objects[o.Name]
		if !ok {
			return fs.ErrNotExist
		}
		info, body = found.info(), io.NopCloser(bytes.NewReader(found.data))
		return nil
	})
	return info, body, err
}

// Pages serves only deep listings, which is all that datasets make.
func (l *link) Pages(_ context.Context, prefix store.Object, _ bool) iter.Seq2[[]store.Info, error] {
	return func(yield func([]store.Info, error) bool) {
		var page []store.Info
		err := l.step(func() error {
			for _, name := range slices.Sorted(maps.Keys(l.objects)) {
				if strings.HasPrefix(name, prefix.Name) {
					page = append(page, l.objects[name].info())
				}
			}
			return nil
		})
		yield(page, err)
	}
}

func (l *link) Put(_ context.Context, o store.Object, data []byte, ifTag *string) (tag string, _ error) {
	err := l.step(func() error {
		if ifTag != nil && *ifTag != l.objects[o.Name].tag {
			return store.ErrConflict
		}
		tag = l.newTag()
		l.objects[o.Name] = object{o.Name, tag, bytes.Clone(data)}
		return nil
	})
	return tag, err
}

func (l *link) Remove(_ context.Context, o store.Object) error {
	return l.step(func() error {
		delete(l.objects, o.Name)
		return nil
	})
}

func (l *link) Publish(_ context.Context, o store.Object, ticket string) error {
	return l.step(func() error {
		upload, open := l.uploads[ticket]
		switch existing, exists := l.objects[o.Name]; {
		case existing.tag == ticket:
			return nil
		case !open:
			return fs.ErrNotExist
		case exists:
			return fs.ErrExist
		}
		l.objects[o.Name] = upload
		delete(l.uploads, ticket)
		return nil
	})
}

func (l *link) Discard(_ context.Context, _ store.Object, ticket string) error {
	return l.step(func() error {
		delete(l.uploads, ticket)
		return nil
	})
}

func (*link) Lost(context.Context, store.Object, string) bool { return false }

func (l *link) AbortUploads(_ context.Context, prefix store.Object, chosen func(string) bool) error {
	if chosen == nil {
		return nil
	}
	return l.step(func() error {
		maps.DeleteFunc(l.uploads, func(_ string, upload object) bool {
			name, ok := strings.CutPrefix(upload.name, prefix.Name)
			return ok && chosen(name)
		})
		return nil
	})
}

func (l *link) Close() {}

func (l *link) Create(_ context.Context, o store.Object, _ bool) (store.Upload, error) {
	u := &upload{link: l, object: object{name: o.Name}}
	return u, l.step(func() error {
		u.object.tag = l.newTag()
		l.uploads[u.object.tag] = u.object
		return nil
	})
}

type upload struct {
	store.Upload // whose other methods datasets do not call
	link         *link
	object       object
}

func (u *upload) Write(p []byte) (int, error) {
	u.object.data = append(u.object.data, p...)
	return len(p), nil
}

func (u *upload) Abort() error {
	return u.link.Discard(context.Background(), store.Object{}, u.object.tag)
}

func (u *upload) Detach() (string, error) {
	return u.object.tag, u.link.step(func() error {
		if _, open := u.link.uploads[u.object.tag]; !open {
			return fs.ErrNotExist
		}
		u.link.uploads[u.object.tag] = u.object
		return nil
	})
}
