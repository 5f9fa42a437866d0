package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
	"github.com/weir-streams/weir/internal/testenv"
)

// fake returns a Store whose requests all go to h.
func fake(t *testing.T, h http.HandlerFunc) *store.Store {
	testenv.UseS3(t, storetest.Serve(t, h))
	return storetest.NewStore(t)
}

func serveObject(w http.ResponseWriter, r *http.Request, data []byte) {
	w.Header().Set("ETag", `"e"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func refuse(w http.ResponseWriter, status int, code string) {
	http.Error(w, "<Error><Code>"+code+"</Code><Message>The reason.</Message></Error>", status)
}

func wantRead(t *testing.T, s *store.Store, name string, want []byte) {
	t.Helper()
	if got, _, err := s.Get(t.Context(), name); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s: %d of %d bytes, %v", name, len(got), len(want), err)
	}
}

func TestASmallObjectIsOneRequest(t *testing.T) {
	var requests atomic.Int64
	data := storetest.Noise(chunkSize)
	s := fake(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		serveObject(w, r, data)
	})
	wantRead(t, s, "s3://b/k", data)
	if requests.Load() != 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestAStoreThatIgnoresRanges(t *testing.T) {
	data := storetest.Noise(2*chunkSize + 5)
	for _, sized := range []bool{false, true} {
		var requests atomic.Int64
		s := fake(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("ETag", `"e"`)
			if sized {
				w.Header().Set("Content-Length", fmt.Sprint(len(data)))
			}
			if requests.Add(1) == 1 {
				w = storetest.DropAfter(w, chunkSize+1)
			}
			_, _ = w.Write(data)
		})
		wantRead(t, s, "s3://b/k", data)
		if info, err := s.Stat(t.Context(), "s3://b/k"); err != nil || info.Version != "" || (info.Size >= 0) != sized {
			t.Errorf("Stat = %+v, %v", info, err)
		}
		for _, r := range []store.Range{{Offset: 1}, {Length: 100, Version: "e"}} {
			_, err := storetest.Read(t.Context(), s, "s3://b/k", r)
			storetest.WantErr(t, err, store.ErrNoRanges)
		}
	}
}

func TestRangesWithoutALengthASizeOrAnETag(t *testing.T) {
	data := storetest.Noise(chunkSize + 5)
	for _, lacks := range []string{"length", "size", "etag"} {
		wantRead(t, fake(t, func(w http.ResponseWriter, r *http.Request) {
			if lacks != "etag" {
				w.Header().Set("ETag", `"e"`)
			}
			first, last, size := 0, len(data), fmt.Sprint(len(data))
			if lacks == "size" {
				size = "*"
			}
			if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err == nil {
				w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", first, last, size))
				w.WriteHeader(http.StatusPartialContent)
			}
			_ = http.NewResponseController(w).Flush()
			_, _ = w.Write(data[first:min(last+1, len(data))])
		}), "s3://b/no-"+lacks, data)
	}
}

func TestEachBucketHasItsRegion(t *testing.T) {
	var refusals atomic.Int64
	s := fake(t, func(w http.ResponseWriter, r *http.Request) {
		region := strings.Split(r.URL.Path, "/")[1]
		if strings.Contains(r.Header.Get("Authorization"), "/"+region+"/") {
			serveObject(w, r, []byte(region))
			return
		}
		refusals.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", region)
		refuse(w, map[string]int{"eu-west-1": http.StatusMovedPermanently, "af-south-1": http.StatusBadRequest}[region], "Elsewhere")
	})
	for _, region := range slices.Repeat([]string{"eu-west-1", "us-east-1", "af-south-1"}, 2) {
		wantRead(t, s, "s3://"+region+"/k", []byte(region))
	}
	if refusals.Load() != 2 {
		t.Errorf("%d requests went to the wrong region", refusals.Load())
	}
}

func TestWhatIsSigned(t *testing.T) {
	for _, anonymous := range []bool{false, true} {
		s := fake(t, func(w http.ResponseWriter, r *http.Request) {
			signature := r.Header.Get("Authorization")
			if (signature == "") != anonymous || strings.Contains(signature, "accept-encoding") ||
				strings.Contains(signature, "x-amz-request-payer") == anonymous || r.Header.Get("Accept-Encoding") != "identity" {
				t.Errorf("the headers are %v", r.Header)
			}
			serveObject(w, r, []byte("1"))
		})
		s.NoSignRequest, s.RequestPayer = anonymous, !anonymous
		wantRead(t, s, "s3://b/k", []byte("1"))
	}
}

func TestTheStoreGivesTheCause(t *testing.T) {
	s := fake(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "NoSuchBucket") })
	_, err := s.Stat(t.Context(), "s3://b/k")
	if !errors.Is(err, fs.ErrNotExist) || err.Error() != "s3://b/k: S3 answered 404 NoSuchBucket: The reason." {
		t.Errorf("got %v", err)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	_, err = storetest.NewStore(t).Stat(t.Context(), "s3://b/k")
	storetest.WantErr(t, err, store.ErrNoCredentials)
}

func TestEveryWriteHasItsChecksumAndIsSentWholeAgain(t *testing.T) {
	var (
		tried  sync.Map
		stored atomic.Int64
	)
	s := fake(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sum := md5.Sum(body)
		_, again := tried.LoadOrStore(r.URL.String(), true)
		switch {
		case !again:
			refuse(w, http.StatusServiceUnavailable, "SlowDown")
		case r.Method == http.MethodPost:
			_, _ = io.WriteString(w, "<Result><UploadId>u</UploadId></Result>")
		case r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(sum[:]):
			refuse(w, http.StatusBadRequest, "InvalidRequest")
		default:
			stored.Add(int64(len(body)))
		}
	})
	data := storetest.Noise(9 << 20)
	storetest.Must(t, errors.Join(storetest.Write(t.Context(), s.Create, "s3://b/k", data), s.Put(t.Context(), "s3://b/small", data[:10])))
	if stored.Load() != int64(len(data))+10 {
		t.Errorf("%d bytes are stored", stored.Load())
	}
}

func TestAListingThatCannotGoOnIsAnError(t *testing.T) {
	s := fake(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<Result><IsTruncated>true</IsTruncated><Contents><Key>a</Key></Contents></Result>")
	})
	_, err := s.List(t.Context(), "s3://b")
	storetest.WantErr(t, err, errEndlessListing)
}

func TestCredentialsAreRenewedAhead(t *testing.T) {
	for life, margin := range map[time.Duration]time.Duration{time.Hour: renewAhead, 10 * time.Second: 5 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var issued int
			var outage error
			c := &credentials{source: aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
				issued++
				return aws.Credentials{AccessKeyID: "a", SecretAccessKey: "b", CanExpire: true, Expires: time.Now().Add(life)}, outage
			}))}
			for range 100 {
				if got, err := c.Retrieve(t.Context()); err != nil || time.Until(got.Expires) < margin {
					t.Fatalf("they expire in %v, %v", time.Until(got.Expires), err)
				}
				time.Sleep(life / 20)
			}
			if issued > 10 {
				t.Errorf("issued %d times in five lives", issued)
			}
			outage = errors.New("outage")
			time.Sleep(time.Until(c.current.Expires) - time.Second)
			_, err := c.Retrieve(t.Context())
			storetest.Must(t, err)
			time.Sleep(2 * time.Second)
			_, err = c.Retrieve(t.Context())
			storetest.WantErr(t, err, store.ErrNoCredentials)
		})
	}
}
