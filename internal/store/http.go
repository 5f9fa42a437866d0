package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// firstAttempts is low because a first request that fails is often a mistyped URL.
const firstAttempts = 3

// emptyVersion pins a resource of no bytes, for which servers give no range and often no validator.
const emptyVersion = "\tempty"

var errNoResume = errors.New("the server cannot resume: it does not serve ranges with an ETag or Last-Modified")

func (s *Store) webClient() *http.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.web == nil {
		t := &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			TLSHandshakeTimeout:   30 * time.Second,
			ResponseHeaderTimeout: 5 * time.Minute,
			IdleConnTimeout:       time.Minute,
			ForceAttemptHTTP2:     true,
			DisableCompression:    true, // offsets count stored bytes, and codec unzips them, once
		}
		s.web = &http.Client{Transport: t, CheckRedirect: s.redirect}
		s.transport = append(s.transport, t)
	}
	return s.web
}

// redirect keeps credentials at home. net/http would drop only the headers
// that it knows, and would pass even those to a subdomain or another port.
func (s *Store) redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return finalError{errors.New("too many redirects")}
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
	reader := &resumingReader{ctx: in.ctx, name: name, offset: r.Offset}
	reader.request = func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		body, err := res.request(ctx, offset)
		reader.end = res.limit() // any response may be the first to tell the size
		return body, err
	}
	if err := reader.connect(firstAttempts); err != nil {
		return failure(name, err)
	}
	reader.live = res.version == ""
	in.Info = Info{Name: name, Size: res.size}
	if res.ranges || r.Version != "" || res.size == 0 {
		in.Version = res.version
	}
	in.r, in.cleanup = reader, append(in.cleanup, reader.close)
	return nil
}

func (res *resource) request(ctx context.Context, offset int64) (io.ReadCloser, error) {
	if res.started && offset > 0 && res.version == "" {
		return nil, finalError{fmt.Errorf("the connection was lost, and %w", errNoResume)}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, res.url, nil)
	if err != nil || req.URL.Host == "" {
		return nil, finalError{errors.New("not a valid URL")} // err would quote it
	}
	req.Header.Set("User-Agent", "weir")
	for key, values := range res.store.Header {
		req.Header[http.CanonicalHeaderKey(key)] = values
	}
	req.Host = req.Header.Get("Host")
	if offset > 0 || res.end >= 0 {
		req.Header.Set("Range", byteRange(offset, res.end))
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
	return resp.Body, nil
}

// accept checks that resp holds the bytes from offset on, of the version being
// read. It does not rely on the server to have honoured If-Range.
func (res *resource) accept(resp *http.Response, offset int64) error {
	start, size := int64(0), resp.ContentLength
	switch resp.StatusCode {
	case http.StatusOK, http.StatusNonAuthoritativeInfo, http.StatusNoContent:
	case http.StatusPartialContent:
		start, size = parseContentRange(resp.Header.Get("Content-Range"))
	case http.StatusRequestedRangeNotSatisfiable:
		// Fine if everything has been read. This answer need not carry a validator.
		_, size = parseContentRange(resp.Header.Get("Content-Range"))
		if size != offset && offset > 0 || res.size > offset {
			return finalError{ErrChanged}
		}
		if v := versionOf(resp.Header, offset); v != "" && res.version != "" && v != res.version {
			return finalError{ErrChanged}
		}
		res.size = offset
		if offset == 0 {
			res.version = emptyVersion
		}
		return nil
	default:
		return statusError(resp.StatusCode)
	}
	version := versionOf(resp.Header, size)
	switch {
	case res.version != "" && version != res.version, res.size >= 0 && size >= 0 && size != res.size:
		return finalError{ErrChanged}
	case start != offset:
		return finalError{errNoResume}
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
	case date != "" && size >= 0:
		return fmt.Sprintf("%s\t%d %s", date, size, etag)
	default:
		return ""
	}
}

// byteRange is the Range header for offset up to end, which may be -1.
func byteRange(offset, end int64) string {
	if end < 0 {
		return fmt.Sprintf("bytes=%d-", offset)
	}
	return fmt.Sprintf("bytes=%d-%d", offset, end-1)
}

// parseContentRange reads "bytes 5-9/20", with -1 for what is absent or unreadable.
func parseContentRange(header string) (start, size int64) {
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

// statusError does not use the server's own wording, which could be anything.
func statusError(code int) error {
	err := fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusNotFound, code == http.StatusGone:
		return finalError{kindError{err, fs.ErrNotExist}}
	case code >= 500, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return err
	default:
		return finalError{err}
	}
}

// transportError drops the URL, which net/http quotes with its query.
func transportError(err error) error {
	if ue, ok := errors.AsType[*url.Error](err); ok {
		err = ue.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return finalError{err}
	}
	// This error has no type of its own, and quotes the target, which is often a signed URL.
	if strings.HasPrefix(err.Error(), "failed to parse Location") {
		return finalError{errors.New("the server redirects to a URL that is not valid")}
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the server closed the connection")
	}
	return err
}

// A kindError also matches kind in errors.Is, and keeps its own words.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }
