package job

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
)

// A target is one output as the Definition describes it.
type target struct {
	name     string
	role     role
	format   format.Name // of a table; else ""
	delta    bool        // it is a Delta table, or is to become one
	printer  format.Printer
	compress codec.Format // "" to go by the name
	level    int
}

type role int

const (
	roleMain role = iota
	roleTee
	roleRejects
)

// targets returns the outputs in the order of sink.Set.All.
func (j *Job) targets() []target {
	d := &j.Definition
	printer := d.Printer()
	targets := []target{{name: d.mainName(), role: roleMain, printer: printer, compress: codec.Format(d.Compress), level: d.Level}}
	printer.Format.Colors = nil
	for _, tee := range d.Tees {
		targets = append(targets, target{name: tee.Output, role: roleTee, printer: printer})
	}
	if d.Rejects != "" {
		targets = append(targets, target{name: d.Rejects, role: roleRejects})
	}
	for i, t := range targets {
		if t.isService() {
			targets[i].compress = cmp.Or(t.compress, codec.None)
		} else {
			targets[i].format = d.tableOf(t.name, t.role)
		}
		targets[i].delta = t.role == roleMain && d.To == format.NameDelta
		targets[i].inherit(j.inherited[t.name])
	}
	return targets
}

// label returns the name of an output as errors and results give it.
func label(name string) string {
	if name == Standard {
		return Stdout
	}
	if kindOf(name).service {
		return store.Display(name)
	}
	return name
}

// tableOf returns the format of an output if that is a table, and else "".
//
// The main output obeys --to. A tee does so only if its name promises no format, and the rejects never.
func (d *Definition) tableOf(name string, r role) format.Name {
	byName := format.ByEnding(name)
	if p := d.Printer(); p.Text() && r != roleRejects && byName != "" {
		byName = format.NameJSON // as text
	}
	var chosen format.Name
	switch r {
	case roleMain:
		chosen = cmp.Or(d.To, byName)
	case roleTee:
		chosen = cmp.Or(byName, d.To)
	case roleRejects:
		chosen = byName
	}
	switch {
	case chosen == format.NameDelta:
		return format.NameParquet
	case !chosen.IsTable():
		return ""
	}
	return chosen
}

// inherit gives t what it takes from the dataset that is there.
func (t *target) inherit(l catalog.Layout) {
	t.delta = t.delta || l.Delta
	if l.IsTable() {
		t.format = format.Name(l.Format)
	}
	if l.Compress != "" {
		t.compress, t.level = codec.Format(l.Compress), cmp.Or(t.level, l.Level)
	}
}

func (t target) isDataset() bool { return lake.IsName(t.name) }

func (t target) isService() bool { return kindOf(t.name).service }

// bareName returns the name without the slash of a dataset, whose folder may have endings as a file does.
func (t target) bareName() string {
	if t.isDataset() {
		return t.name[:len(t.name)-1]
	}
	return t.name
}

// datasetZstdLevel is the default. Compression is most of the work of writing a dataset, and on JSON
// this level takes a third less time than level 3 for files that are a few percent larger.
const datasetZstdLevel = 1

// compression goes by the name's ending unless the target says otherwise.
func (t target) compression() codec.Compression {
	byName, _ := codec.ForName(t.bareName())
	if t.format == format.NameParquet {
		return codec.Compression{Format: byName} // the flags are for its pages
	}
	c := codec.Compression{Format: cmp.Or(t.compress, byName), Level: t.level}
	switch {
	case c.Format == codec.None:
		c.Level = 0 // a level is no error where nothing is compressed
	case c.Format == codec.Zstd && t.isDataset():
		c.Level = cmp.Or(c.Level, datasetZstdLevel)
	}
	return c
}

// pages returns the compression within a Parquet file.
func (t target) pages() codec.Compression {
	c := codec.Compression{Format: cmp.Or(t.compress, codec.Zstd), Level: t.level}
	if c.Format == codec.None {
		c.Level = 0
	}
	return c
}

// ending returns that of a dataset's files, before those of compression and encryption.
func (t target) ending() string {
	switch p := t.printer; {
	case t.format != "":
		return "." + string(t.format)
	case p.Text():
		return ".txt"
	case t.unlined() || p.Seq:
		return ".json"
	}
	return ".ndjson"
}

// unlined reports whether a result may be other than one line.
func (t target) unlined() bool {
	f := t.printer.Format
	return t.printer.Text() || f.Indent > 0 || f.Tab || f.Lines
}

// unwritable are the endings that promise a compression or an archive which weir does not write.
var unwritable = []string{".bz2", ".xz", ".lz4", ".zip", ".7z", ".lzma", ".lz", ".br", ".sz", ".snappy", ".tar", ".tgz"}

// check refuses a name or a level that does not fit how t is to be stored.
func (t target) check(encrypted bool) error {
	if _, namedSo := codec.ForName(t.bareName()); namedSo && !encrypted && !t.isService() {
		return fault.Usagef("%s is named as encrypted, but there is no %v", t.name, option.Recipients.With("RECIPIENT"))
	}
	ending := path.Ext(strings.TrimSuffix(strings.ToLower(t.bareName()), ".age"))
	if t.compress == "" && slices.Contains(unwritable, ending) {
		refusal := fault.Usagef("%s: weir does not write %s; name it .gz or .zst", t.name, ending)
		if t.role == roleMain {
			return fault.Usagef("%v, or say what is meant with %v gzip, zstd or none", refusal, option.Compress)
		}
		return refusal
	}
	compression := t.compression()
	if t.format == format.NameParquet {
		compression = t.pages()
	}
	if err := compression.Check(); err != nil {
		return fault.Usagef("%v", err)
	}
	return nil
}

// localTarget resolves the name of an output that is published by a rename. The output's sink reports
// a name that leads nowhere.
func localTarget(name string) (disk.Target, bool) {
	if store.KindOf(name) != store.Local || lake.IsName(name) {
		return disk.Target{}, false
	}
	local, err := disk.Resolve(name)
	return local, err == nil && !local.InPlace
}
