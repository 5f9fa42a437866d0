package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/weir-streams/weir/internal/store/remote"
)

// emptyVersion pins a resource of no bytes, for which servers give no range and often no validator.
const emptyVersion = "\tempty"

var errNoResume = errors.New("the server cannot resume: it does not serve ranges with an ETag, or with a Last-Modified that is over a second old")

func (s *Store) webClient() *http.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.web == nil {
		s.webTransport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 20 * time.Second}).DialContext,
			TLSHandshakeTimeout: 30 * time.Second,
			IdleConnTimeout:     time.Minute,
			MaxIdleConnsPerHost: 64,
			ForceAttemptHTTP2:   true,
			// Without pings, a stalled request would be tried again on the same dead connection.
			HTTP2:              &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: time.Minute},
			DisableCompression: true, // offsets count stored bytes, and codec unzips them, once
		}
		s.web = &http.Client{Transport: &remote.Transport{Base: s.webTransport}, CheckRedirect: s.redirect}
	}
	return s.web
}

// redirect keeps credentials at home. net/http would drop only the headers
// that it knows, and would pass even those to a subdomain or another port.
func (s *Store) redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return remote.Final(errors.New("too many redirects"))
	}
	if KindOf(next.URL.String()) != HTTP {
		return remote.Final(errors.New("the server redirects to a URL that is not http(s)://"))
	}
	next.Header.Del("Referer") // it holds the query
	first := via[0].URL
	if !strings.EqualFold(next.URL.Host, first.Host) || first.Scheme == "https" && next.URL.Scheme != "https" {
		for key := range s.Header {
			next.Header.Del(key)
		}
	}
	return nil
}

// A resource is a URL and what is known of the version being read.
type resource struct {
	store   *Store
	url     string
	size    int64  // -1 if unknown
	end     int64  // of the range to read; -1 if open
	version string // see versionOf
	ranges  bool   // the server has served or offered ranges
	partial bool   // the latest response is a range, which may stop anywhere
	started bool
}

// limit is where reading ends, or -1 if that is wherever the latest response does.
func (res *resource) limit() int64 {
	if res.size < 0 && res.partial {
		return math.MaxInt64 // until the server says that nothing is left
	}
	return res.size
}

// statURL asks for one byte: a signed URL is good for GET alone, not HEAD.
func (s *Store) statURL(ctx context.Context, name string) (Info, error) {
	in, err := s.Open(ctx, name, Range{Length: 1})
	if err != nil {
		return Info{}, err
	}
	in.Close()
	return in.Info, nil
}

func (s *Store) openURL(in *Input, name string, r Range) error {
	res := &resource{store: s, url: name, size: -1, end: -1, version: r.Version}
	if r.Length > 0 {
		res.end = r.Offset + r.Length
	}
	reader := &remote.Reader{Context: in.ctx, Label: Display(name), Offset: r.Offset}
	reader.Request = func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		body, err := res.request(ctx, offset)
		reader.End = res.limit() // any response may be the first to tell the size
		return body, err
	}
	if err := reader.Connect(); err != nil {
		return failure(name, err)
	}
	in.Info = Info{Name: name, Size: res.size}
	if res.ranges || r.Version != "" || res.size == 0 {
		in.Version = res.version
	}
	in.r, in.cleanup = reader, append(in.cleanup, reader.Close)
	return nil
}

func (res *resource) request(ctx context.Context, offset int64) (io.ReadCloser, error) {
	if res.started && offset > 0 && res.version == "" {
		return nil, remote.Final(fmt.Errorf("the connection was lost, and %w", errNoResume))
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, res.url, nil)
	if err != nil || req.URL.Host == "" {
		return nil, remote.Final(errors.New("not a valid URL")) // err would quote it
	}
	res.store.addHeader(req)
	if offset > 0 || res.end >= 0 {
		req.Header.Set("Range", remote.ByteRange(offset, res.end))
		if validator, _, _ := strings.Cut(res.version, "\t"); validator != "" {
			req.Header.Set("If-Range", validator)
		}
	}
	resp, err := res.store.webClient().Do(req)
	if err != nil {
		return nil, transportError(err)
	}
	if err := res.accept(resp, offset); err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	if resp.StatusCode == http.StatusRequestedRangeNotSatisfiable {
		_ = resp.Body.Close()
		return http.NoBody, nil
	}
	if res.version == "" && res.size < 0 {
		remote.SetStallLimit(resp, 0) // a live feed, which may be silent for any time
	} else if res.version == "" {
		remote.SetStallLimit(resp, remote.LongestStall) // no second request is possible
	}
	return resp.Body, nil
}

// addHeader gives a request what every one has, and the user's own header.
func (s *Store) addHeader(req *http.Request) {
	req.Header.Set("User-Agent", "weir")
	remote.AskForStoredBytes(req.Header)
	for key, values := range s.Header {
		req.Header[http.CanonicalHeaderKey(key)] = values
	}
	req.Host = req.Header.Get("Host")
}

// accept checks that resp holds the bytes from offset on, of the version being
// read. It does not rely on the server to have honoured If-Range.
func (res *resource) accept(resp *http.Response, offset int64) error {
	start, size := int64(0), resp.ContentLength
	switch resp.StatusCode {
	case http.StatusOK, http.StatusNonAuthoritativeInfo, http.StatusNoContent:
	case http.StatusPartialContent:
		start, size = remote.ParseContentRange(resp.Header.Get("Content-Range"))
	case http.StatusRequestedRangeNotSatisfiable:
		// Fine if everything has been read. This answer need not carry a validator.
		_, size = remote.ParseContentRange(resp.Header.Get("Content-Range"))
		if size != offset && offset > 0 || res.size > offset {
			return remote.Final(ErrChanged)
		}
		if v := versionOf(resp.Header, offset); v != "" && res.version != "" && v != res.version {
			return remote.Final(ErrChanged)
		}
		res.size = offset
		if offset == 0 {
			res.version = emptyVersion
		}
		return nil
	default:
		return statusError(resp)
	}
	if err := remote.CheckCoding(resp.Header.Get("Content-Encoding")); err != nil {
		return err
	}
	version := versionOf(resp.Header, size)
	switch {
	case res.version != "" && version != res.version, res.size >= 0 && size >= 0 && size != res.size:
		return remote.Final(ErrChanged)
	case start != offset:
		return remote.Final(errNoResume)
	}
	res.started, res.version, res.size = true, version, max(res.size, size)
	res.partial = resp.StatusCode == http.StatusPartialContent
	res.ranges = res.partial || resp.Header.Get("Accept-Ranges") == "bytes" && resp.Request.Header.Get("Range") == ""
	return nil
}

// versionOf is a value for If-Range, perhaps followed by a tab and more that
// must stay the same; or "" if nothing pins the bytes. A date is coarse and a
// weak ETag cannot go in If-Range, so those count only together with the size.
func versionOf(h http.Header, size int64) string {
	etag, date := h.Get("ETag"), h.Get("Last-Modified")
	switch {
	case size == 0:
		return emptyVersion
	case etag != "" && !strings.HasPrefix(etag, "W/"):
		return etag
	case size >= 0 && dateIsStrong(h):
		return fmt.Sprintf("%s\t%d %s", date, size, etag)
	default:
		return ""
	}
}

// dateIsStrong reports whether Last-Modified lies at least a second before the
// answer. Otherwise the resource could change again and keep its date (RFC 9110, 8.8.2.2).
func dateIsStrong(h http.Header) bool {
	modified, err := http.ParseTime(h.Get("Last-Modified"))
	if err != nil {
		return false
	}
	answered, err := http.ParseTime(h.Get("Date"))
	return err == nil && answered.Sub(modified) >= time.Second
}

// statusError does not use the server's own wording, which could be anything.
func statusError(resp *http.Response) error {
	err := fmt.Errorf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	if resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusGone {
		err = remote.OfKind(err, fs.ErrNotExist)
	}
	return remote.Refused(err, resp)
}

// transportError drops the URL, which net/http quotes with its query.
func transportError(err error) error {
	if ue, ok := errors.AsType[*url.Error](err); ok {
		err = ue.Err
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return remote.Final(err)
	}
	// This error has no type of its own, and quotes the target, which is often a signed URL.
	if strings.HasPrefix(err.Error(), "failed to parse Location") {
		return remote.Final(errors.New("the server redirects to a URL that is not valid"))
	}
	return err
}
