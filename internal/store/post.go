package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/weir-streams/weir/internal/store/remote"
)

// ErrTooLarge means that a server has refused the body of a request for its size.
var ErrTooLarge = errors.New("the server answered 413 Request Entity Too Large")

// Post sends body to a URL, with header and then the Store's own, and blocks until the server has taken it.
// It tries again as reading does, so the server may get the body more than once. judge is given the body
// of an answer that reports success. An error of judge's counts as a lost connection, unless it is remote.Final.
func (s *Store) Post(ctx context.Context, name string, header http.Header, body []byte, judge func(io.Reader) error) error {
	client := *s.webClient()
	client.CheckRedirect = redirectPost
	err := new(remote.Retrier).Do(ctx, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, name, bytes.NewReader(body))
		if err != nil || req.URL.Host == "" {
			return remote.Final(errors.New("not a valid URL")) // err would quote it
		}
		req.Header = header.Clone()
		s.addHeader(req)
		resp, err := client.Do(req)
		if err != nil {
			return transportError(err)
		}
		defer resp.Body.Close() //nolint:errcheck // only read
		switch {
		case resp.StatusCode == http.StatusRequestEntityTooLarge:
			return remote.Final(ErrTooLarge)
		case resp.StatusCode == http.StatusBadRequest, resp.StatusCode == http.StatusUnprocessableEntity:
			return withReason(statusError(resp), resp.Body)
		case resp.StatusCode/100 != 2:
			return statusError(resp)
		}
		return judge(resp.Body)
	})
	if err != nil {
		return failure(name, err)
	}
	return nil
}

// withReason adds the beginning of an answer, in which a server says what is wrong with the results.
func withReason(refusal error, answer io.Reader) error {
	const longest = 300
	reason, _ := io.ReadAll(io.LimitReader(answer, longest)) // the refusal stands without it
	reason = bytes.TrimSpace(reason)
	if len(reason) == 0 {
		return refusal
	}
	return remote.Final(fmt.Errorf("%w: %q", refusal, reason))
}

// redirectPost follows only a redirect that takes the body to the same host. After 301, 302 and 303,
// net/http would ask again without it, and the answer to that would pass for success.
func redirectPost(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	next.Header.Del("Referer") // it holds the query
	switch {
	case len(via) >= 10:
		return remote.Final(errors.New("too many redirects"))
	case !strings.EqualFold(next.URL.Host, first.Host) || next.URL.Scheme != first.Scheme && next.URL.Scheme != "https":
		return remote.Final(errors.New("the server redirects to another host, to which results are not sent"))
	case next.Method != http.MethodPost:
		return remote.Final(errors.New("the server answers with a redirect that would drop the results"))
	}
	return nil
}
