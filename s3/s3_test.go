package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
	"github.com/weir-streams/weir/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// meddle returns a Store whose requests to server pass through h.
func meddle(t *testing.T, server *testenv.S3Server, h func(w http.ResponseWriter, r *http.Request, next http.Handler)) *store.Store {
	target, err := url.Parse(server.Endpoint)
	storetest.Must(t, err)
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	testenv.UseS3(t, storetest.Serve(t, func(w http.ResponseWriter, r *http.Request) { h(w, r, proxy) }))
	return storetest.NewStore(t)
}

func TestS3(t *testing.T) {
	server := testenv.S3(t)
	data, big := storetest.Noise(41<<20), server.URL("big")
	storetest.Must(t, storetest.Write(t.Context(), storetest.NewStore(t).Create, big, data))
	leftNothing := func(t *testing.T, name string) {
		t.Helper()
		_, err := storetest.NewStore(t).Stat(t.Context(), name)
		storetest.WantErr(t, err, fs.ErrNotExist)
		if n := server.OpenUploads(t); n != 0 {
			t.Errorf("%d uploads are open", n)
		}
	}

	t.Run("prefix", func(t *testing.T) {
		storetest.CheckFolder(t, storetest.NewStore(t), server.URL("dir/"))
		leftNothing(t, server.URL("absent"))
		storetest.CheckPutIf(t, storetest.NewStore(t), server.URL("small"))
		storetest.CheckScan(t, storetest.NewStore(t), server.URL("tree/"))
	})

	t.Run("another process publishes or discards", func(t *testing.T) {
		ctx, s := t.Context(), storetest.NewStore(t)
		detach := func(name string) string {
			out, err := storetest.NewStore(t).CreateNew(ctx, name)
			storetest.Must(t, err)
			_, err = out.Write(data[:9<<20])
			storetest.Must(t, err)
			ticket, err := out.(store.Upload).Detach()
			storetest.Must(t, errors.Join(err, out.Abort()))
			return ticket
		}
		kept, dropped := server.URL("kept"), server.URL("dropped")
		ticket := detach(kept)
		storetest.Must(t, errors.Join(s.Publish(ctx, kept, ticket), s.Publish(ctx, kept, ticket), s.Discard(ctx, kept, ticket)))
		if got, _, err := s.Get(ctx, kept); err != nil || !bytes.Equal(got, data[:9<<20]) {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
		ticket = detach(dropped)
		lostTooSoon := s.Lost(ctx, dropped, ticket)
		storetest.Must(t, errors.Join(s.Discard(ctx, dropped, ticket), s.Discard(ctx, dropped, ticket)))
		if lost := s.Lost(ctx, dropped, ticket); lostTooSoon || !lost {
			t.Errorf("lost while open: %t, and once aborted: %t", lostTooSoon, lost)
		}
		storetest.WantErr(t, s.Publish(ctx, dropped, ticket), fs.ErrNotExist)
		leftNothing(t, dropped)
	})

	t.Run("reads continue after resets", func(t *testing.T) {
		s := meddle(t, server, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(storetest.DropAfter(w, 1_500_000), r)
		})
		storetest.CheckRanges(t, s, big, data)
	})

	t.Run("reading ahead is bounded", func(t *testing.T) {
		objects, err := connect(t.Context(), store.S3Options{})
		storetest.Must(t, err)
		defer objects.Close()
		_, in, err := objects.Open(t.Context(), store.Object{Name: big, Bucket: server.Bucket, Key: "big"}, store.Range{})
		storetest.Must(t, err)
		defer in.Close() //nolint:errcheck // only read
		const consumed = 10 << 20
		_, err = io.CopyN(io.Discard, in, consumed)
		storetest.Must(t, err)
		if ahead := in.(*objectReader).next - consumed; ahead <= chunkSize || ahead > maxChunks*chunkSize {
			t.Errorf("%d bytes are requested ahead", ahead)
		}
	})

	t.Run("a replaced object is an error", func(t *testing.T) {
		s, name := storetest.NewStore(t), server.URL("replaced")
		storetest.Must(t, storetest.Write(t.Context(), s.Create, name, data[:5<<20]))
		in, err := s.Open(t.Context(), name, store.Range{})
		storetest.Must(t, err)
		defer in.Close()
		_, err = in.Read(make([]byte, 1))
		storetest.Must(t, errors.Join(err, storetest.Write(t.Context(), s.Create, name, data[1:1+5<<20])))
		_, err = io.ReadAll(in)
		storetest.WantErr(t, err, store.ErrChanged)
	})

	t.Run("a listing of two pages", func(t *testing.T) {
		s := storetest.NewStore(t)
		var want []string
		put := func(key string) {
			storetest.Must(t, s.Put(t.Context(), server.URL(key), nil))
		}
		for i := range 1005 { // a page holds 1,000
			key := fmt.Sprintf("day/part-%04d", i)
			put(key)
			want = append(want, server.URL(key))
		}
		put("day/part-x/deeper")
		if got, err := s.List(t.Context(), server.URL("day")); err != nil || !slices.Equal(storetest.Names(got), want) {
			t.Errorf("%d names, %v; want %d", len(got), err, len(want))
		}
	})

	for step, refuse := range map[string]func(*http.Request) bool{
		"part":     func(r *http.Request) bool { return r.URL.Query().Get("partNumber") == "2" },
		"complete": func(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") },
	} {
		t.Run("a failed "+step+" leaves nothing", func(t *testing.T) {
			s := meddle(t, server, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if !refuse(r) {
					next.ServeHTTP(w, r)
					return
				}
				_, _ = io.Copy(io.Discard, r.Body)
				http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			})
			if err := storetest.Write(t.Context(), s.Create, server.URL("failed"), data); err == nil || !strings.Contains(err.Error(), "AccessDenied") {
				t.Errorf("got %v", err)
			}
			leftNothing(t, server.URL("failed"))
		})
	}

	t.Run("a cancelled upload leaves nothing", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		out, err := storetest.NewStore(t).Create(ctx, server.URL("cancelled"))
		storetest.Must(t, err)
		_, err = out.Write(data[:20<<20])
		if n := server.OpenUploads(t); err != nil || n != 1 {
			t.Errorf("%d uploads are open, %v", n, err)
		}
		cancel()
		storetest.WantErr(t, out.Commit(), context.Canceled)
		leftNothing(t, server.URL("cancelled"))
	})

	t.Run("lost replies", func(t *testing.T) {
		var parts, completes atomic.Int64
		s := meddle(t, server, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			completing := r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
			switch {
			case r.Method == http.MethodPut && parts.Add(1) == 1, completing && completes.Add(1) == 1:
				next.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			case completing: // as Amazon answers; SeaweedFS would succeed again
				http.Error(w, "<Error><Code>NoSuchUpload</Code></Error>", http.StatusNotFound)
			default:
				next.ServeHTTP(w, r)
			}
		})
		storetest.Must(t, storetest.Write(t.Context(), s.CreateNew, server.URL("lost"), data[:1000]))
		if got, err := storetest.Read(t.Context(), s, server.URL("lost"), store.Range{}); err != nil || !bytes.Equal(got, data[:1000]) {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
	})

	t.Run("wrong keys fail at Create", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
		if _, err := storetest.NewStore(t).Create(t.Context(), big); err == nil || !strings.Contains(err.Error(), big+": S3 answered 403") {
			t.Errorf("got %v", err)
		}
	})
}

func TestS3KeysAreInNoMessage(t *testing.T) {
	testenv.UseS3(t, storetest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was requested", r.URL) }))
	check := func(name, want string) {
		t.Helper()
		_, err := storetest.NewStore(t).Stat(t.Context(), name)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	check("s3://id:s3cret@bucket/key", "s3://bucket/key: keys cannot be part of the name")

	testenv.Program(t, "sh") // the SDK runs credential_process through it
	config := filepath.Join(t.TempDir(), "config")
	storetest.Must(t, os.WriteFile(config, []byte("[default]\ncredential_process = echo Welcome s3cret\n"), 0o666))
	t.Setenv("AWS_CONFIG_FILE", config)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	check("s3://bucket/key", "the output of credential_process")
}

func TestPartsReachPastATerabyte(t *testing.T) {
	var total int64
	for n := 1; n <= maxParts; n++ {
		size := partSize(n)
		if size < 5<<20 || size > 5<<30 {
			t.Fatalf("S3 refuses part %d of %d bytes", n, size)
		}
		if total < 32<<30 && size != partSize(1) {
			t.Fatalf("R2 refuses part %d, of another size, after only %d bytes", n, total)
		}
		total += size
	}
	if total < 2.8e12 {
		t.Errorf("the parts hold %d bytes", total)
	}
}
