package serve

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
)

// formatOf returns the format that a media type names, or "".
func formatOf(mediaType string) format.Name {
	switch mediaType {
	case "application/json", "application/x-ndjson", "application/ndjson", "application/jsonl", "application/json-seq":
		return format.NameJSON
	case "text/csv":
		return format.NameCSV
	case "text/tab-separated-values":
		return format.NameTSV
	case "application/vnd.apache.parquet", "application/x-parquet":
		return format.NameParquet
	}
	return ""
}

// chooseFormats lets a request's Content-Type and Accept override --from and --to. A server that was
// told how to read its input as text, or to print text, goes on doing so.
func chooseFormats(d *job.Definition, h http.Header) error {
	if printer := d.Printer(); !printer.Text() {
		d.To = cmp.Or(accepted(h), d.To)
	}
	mediaType, parameters, _ := mime.ParseMediaType(h.Get("Content-Type")) // what cannot be read names no format
	from := formatOf(mediaType)
	if from == "" || d.RawInput || d.Stream || d.Each != "" {
		return nil
	}
	d.From = from
	if from != format.NameCSV && from != format.NameTSV {
		return nil
	}
	if header := parameters["header"]; header != "" { // RFC 4180
		d.NoHeader = strings.EqualFold(header, "absent")
	}
	switch charset := strings.ToLower(parameters["charset"]); charset {
	case "":
	case "utf-8", "utf8":
		d.Encoding = "" // under its name, bad bytes would be replaced
	default:
		if codec.CheckEncoding(charset) != nil {
			return fmt.Errorf("the charset %q is not known", clip(charset))
		}
		d.Encoding = charset
	}
	return nil
}

// accepted returns the format that Accept weighs highest, the first of equals. It is "" if the client
// names none, or would rather have anything.
func accepted(h http.Header) (best format.Name) {
	var most, anything float64
	for _, item := range list(h, "Accept") {
		mediaType, parameters, _ := mime.ParseMediaType(item)
		weight, _ := strconv.ParseFloat(cmp.Or(parameters["q"], "1"), 64) // what cannot be read counts as a refusal
		if name := formatOf(mediaType); name != "" && weight > most {
			best, most = name, weight
		} else if mediaType == "*/*" {
			anything = weight
		}
	}
	if anything > most {
		return ""
	}
	return best
}

func contentType(d *job.Definition) string {
	switch {
	case d.To == format.NameCSV:
		return "text/csv; charset=utf-8"
	case d.To == format.NameTSV:
		return "text/tab-separated-values; charset=utf-8"
	case d.To == format.NameParquet:
		return "application/vnd.apache.parquet"
	case d.RawOutput || d.JoinOutput || d.NULOutput:
		return "text/plain; charset=utf-8"
	case d.Seq:
		return "application/json-seq"
	case d.Indent != nil:
		return "text/plain; charset=utf-8" // values that span lines are neither NDJSON nor one document
	}
	return "application/x-ndjson"
}
