package store

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/weir-streams/weir/internal/store/remote"
)

// A Kind is a family of names.
type Kind int

// The kinds of name.
const (
	Local Kind = iota
	Stdin
	HTTP
	S3
	Unsupported // a URL of any other scheme, which every call refuses
)

// KindOf tells what name is, by its form alone.
func KindOf(name string) Kind {
	if name == "-" {
		return Stdin
	}
	switch schemeOf(name) {
	case "":
		return Local
	case "http", "https":
		return HTTP
	case "s3":
		return S3
	default:
		return Unsupported
	}
}

// schemeOf is in lower case, or empty for a path. One letter is a Windows drive.
func schemeOf(name string) string {
	scheme, _, found := strings.Cut(name, "://")
	if !found || len(scheme) < 2 {
		return ""
	}
	scheme = strings.ToLower(scheme)
	if strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+-") != "" {
		return ""
	}
	return scheme
}

// unsupported is the error for a name of that Kind.
func unsupported(name string) error {
	scheme := schemeOf(name)
	advice := "use a path, or an s3:// or http(s):// name"
	switch scheme {
	case "gs", "gcs":
		advice = "Google Cloud Storage answers to s3:// names, with HMAC keys and AWS_ENDPOINT_URL=https://storage.googleapis.com"
	case "r2":
		advice = "use an s3:// name, with AWS_ENDPOINT_URL set to the account's endpoint"
	case "s3a", "s3n":
		advice = "write s3://"
	case "file":
		advice = "give the path alone"
	}
	return failure(name, fmt.Errorf("the scheme %s:// is not supported; %s", scheme, advice))
}

// Display is name as it may be shown or stored: standard input is "<stdin>",
// and a URL loses its user, password and query, which may be credentials.
func Display(name string) string {
	switch KindOf(name) {
	case Stdin:
		return "<stdin>"
	case HTTP, Unsupported:
		u, err := url.Parse(name)
		if err != nil {
			return "<malformed URL>"
		}
		return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
	case S3:
		return withoutKeys(name)
	default:
		return name
	}
}

// withoutKeys drops the ID:SECRET@ that some tools take before the bucket. A secret may hold slashes,
// but so may the key in s3://tenant:bucket/a@b; only the form of Amazon's ids tells them apart.
func withoutKeys(name string) string {
	scheme, rest, _ := strings.Cut(name, "://")
	keys, after, found := strings.Cut(rest, "@")
	id, _, _ := strings.Cut(keys, ":")
	amazon := len(id) >= 16 && strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == ""
	if found && (amazon || !strings.Contains(keys, "/")) {
		return scheme + "://" + after
	}
	return name
}

// Join names the file or object base in the folder or prefix dir.
func Join(dir, base string) string {
	if KindOf(dir) == Local {
		return filepath.Join(dir, base)
	}
	return strings.TrimSuffix(dir, "/") + "/" + base
}

// failure puts name, as it may be shown, before err.
func failure(name string, err error) error { return remote.Failure(Display(name), err) }

// notWritable is the error for a name that is neither Local nor S3.
func notWritable(name string) error {
	if KindOf(name) == Unsupported {
		return unsupported(name)
	}
	return failure(name, errors.New("an output must be a path or an s3:// name"))
}
