package job

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// fingerprint stands for all that decides the outputs, apart from the inputs. Journals store it, so
// what it says of a Definition must never change. A new field only needs the tag resume:"fixed".
func (j *Job) fingerprint(targets []target) string {
	d := &j.Definition
	p := d.Printer()
	return sum(func(w io.Writer) {
		fmt.Fprintf(w, "%q %t %t %t %q %q %d\n", j.programSum(), d.RawInput, d.Seq, d.streams(), d.Each, d.Encoding, d.maxRecord())
		fmt.Fprintln(w, p.Raw, p.Join, p.NUL, p.Seq, p.Format.Indent, p.Format.Lines, p.Format.Tab, p.Format.SortKeys, p.Format.ASCII, p.Format.Colors != nil)
		fmt.Fprintln(w, d.SHA256, d.SHA256, d.Shard.Index, d.Shard.Count, len(d.Tees))
		if d.Rejects != "" {
			fmt.Fprintln(w, -1) // as for no limit: that decides where a run stops, not what it writes
		}
		for _, t := range targets {
			c := t.compression()
			fmt.Fprintln(w, c.Format, c.Level)
			if t.format != "" { // the first release wrote JSON under the name of a table
				fmt.Fprintln(w, t.format)
			}
		}
		for field, v := range reflect.ValueOf(*d).Fields() {
			if field.Tag.Get("resume") == "fixed" && !v.IsZero() {
				text, _ := json.Marshal(v.Interface()) // a Definition holds nothing that can fail
				writeField(w, field.Tag.Get("json"), string(text))
			}
		}
	})
}

// programSum stands for the programs, and all that they can see besides their input.
func (j *Job) programSum() string {
	texts := []string{j.Definition.Program}
	for _, tee := range j.Definition.Tees {
		texts = append(texts, tee.Program)
	}
	texts = append(texts, j.Definition.PartitionBy)
	return sum(func(w io.Writer) {
		for i, program := range j.programs() {
			writeField(w, "program", texts[i])
			for _, dependency := range program.Dependencies() {
				writeField(w, "dependency", dependency)
			}
		}
		j.writeNamed(w)
		writeField(w, "positional", string(value.AppendJSON(nil, value.ArrayOf(j.options.Positional))))
	})
}

func writeField(w io.Writer, name, text string) { fmt.Fprintf(w, "%s %d %s\n", name, len(text), text) }

func sum(write func(io.Writer)) string {
	h := sha256.New()
	write(h)
	return hex.EncodeToString(h.Sum(nil))
}

// writeNamed is writeField for the variables as one JSON object. The variables must be held.
func (j *Job) writeNamed(w io.Writer) {
	var pieces []io.Reader
	var size int64
	add := func(text string) { pieces, size = append(pieces, strings.NewReader(text)), size+int64(len(text)) }
	add("{")
	for i, m := range j.options.Named {
		if i > 0 {
			add(",")
		}
		add(string(value.AppendJSON(nil, value.String(m.Key))) + ":")
		if records := j.variables.texts[m.Key]; records != nil {
			add("[")
			pieces, size = append(pieces, records.Reader()), size+records.Size()
			add("]")
		} else {
			add(string(value.AppendJSON(nil, m.Value)))
		}
	}
	add("}")
	fmt.Fprintf(w, "named %d ", size)
	if _, err := io.Copy(w, io.MultiReader(append(pieces, strings.NewReader("\n"))...)); err != nil {
		j.variables.sumFailure.Store(&err)
	}
}
