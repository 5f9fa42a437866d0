package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// The drafts, spelled as the library wants them.
const (
	draft7    = "http://json-schema.org/draft-07/schema#"
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
)

// A document is one file of a schema.
type document struct {
	uri    *url.URL // by which it was found
	base   *url.URL // of its references: its $id, if it has one
	root   value.Value
	parsed *jsonschema.Schema
}

// A fetcher returns the text of a document that a Source lacks.
type fetcher func(wanted, rootID *url.URL) (string, error)

// A library is the documents of a schema, which jsonschema-go has accepted.
type library struct {
	source    *Source
	fetch     fetcher // nil once all documents have been read
	first     *document
	documents map[string]*document // by uri and by base
}

func newLibrary(source *Source, fetch fetcher) (*library, error) {
	l := &library{source: source, fetch: fetch, documents: map[string]*document{}}
	uri, err := url.Parse(source.URI)
	if err != nil {
		return nil, err
	}
	root, err := l.load(uri)
	if err != nil {
		return nil, err
	}
	_, err = root.Resolve(&jsonschema.ResolveOptions{BaseURI: source.URI, Loader: l.load})
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), "jsonschema.Schema: <anonymous schema>: ", ""))
	}
	l.fetch = nil
	return l, nil
}

func (l *library) draft() string { return l.first.parsed.Schema }

// load is the jsonschema.Loader.
func (l *library) load(uri *url.URL) (_ *jsonschema.Schema, err error) {
	name := uri.String()
	if d := l.documents[name]; d != nil {
		return d.parsed, nil
	}
	text, ok := l.source.Texts[name]
	if !ok && l.fetch == nil {
		return nil, errors.New("it is not among the schema's files")
	} else if !ok {
		text, err = l.fetch(uri, l.first.base)
		if err != nil {
			return nil, err
		}
		l.source.Texts[name] = text
	}
	d, err := parseDocument(uri, text)
	if err != nil {
		return nil, err
	}
	if l.first == nil {
		l.first, d.parsed.Schema = d, cmp.Or(d.parsed.Schema, draft2020)
	}
	d.parsed.Schema = cmp.Or(d.parsed.Schema, l.draft())
	if d.parsed.Schema != l.draft() {
		return nil, errors.New("it is of another draft than the schema that refers to it")
	}
	if id, err := uri.Parse(d.parsed.ID); err == nil && id.Fragment == "" && (d.parsed.Ref == "" || l.draft() != draft7) {
		d.base = id
	}
	l.documents[name], l.documents[d.base.String()] = d, d
	return d.parsed, nil
}

func parseDocument(uri *url.URL, text string) (d *document, err error) {
	d = &document{uri: uri, base: uri, parsed: new(jsonschema.Schema)}
	d.root, err = value.Parse([]byte(text))
	if invalid, ok := errors.AsType[*scan.Error](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:invalid.At], "\n"), err)
	} else if err != nil {
		return nil, err
	}
	if kind := d.root.Kind(); kind != value.KindObject && kind != value.KindBool {
		return nil, fmt.Errorf("a schema is an object, not %s", value.Describe(d.root))
	}
	err = json.Unmarshal([]byte(text), d.parsed)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ReplaceAll(wrong.Field, "schemaWithoutMethods.", ""), "a keyword"), wrong.Value)
	} else if err != nil {
		return nil, err
	}
	_, named, _ := strings.Cut(strings.TrimSuffix(d.parsed.Schema, "#"), "://")
	switch {
	case d.parsed.Schema == "":
	case named == "json-schema.org/draft-07/schema":
		d.parsed.Schema = draft7
	case named == "json-schema.org/draft/2020-12/schema":
		d.parsed.Schema = draft2020
	default:
		return nil, fmt.Errorf("its $schema is %q, and weir reads the drafts 2020-12 and 7", d.parsed.Schema)
	}
	return d, nil
}
