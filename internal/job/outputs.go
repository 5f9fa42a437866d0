package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/sink"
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
		if t.isEndpoint() { // whose name promises nothing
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
	if store.KindOf(name) == store.HTTP {
		return store.Display(name)
	}
	return name
}

// bareName returns the name without the slash of a dataset, whose folder may have endings as a file does.
func (t target) bareName() string {
	if t.isDataset() {
		return t.name[:len(t.name)-1]
	}
	return t.name
}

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

// unwritable are the endings that promise a compression or an archive which weir does not write.
var unwritable = []string{".bz2", ".xz", ".lz4", ".zip", ".7z", ".lzma", ".lz", ".br", ".sz", ".snappy", ".tar", ".tgz"}

func (t target) check(encrypted bool) error {
	if _, namedSo := codec.ForName(t.bareName()); namedSo && !encrypted && !t.isEndpoint() {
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

// newOutputs makes a destination for each target, and changes nothing yet.
func (w *wiring) newOutputs(ctx context.Context) (*sink.Set, error) {
	d, s := &w.job.Definition, w.setup
	if err := checkNesting(w.targets, s); err != nil {
		return nil, err
	}
	set := &sink.Set{Monitor: s.Monitor, Journal: sink.Journal{
		Store: s.Store, Resume: d.Resume, File: d.Position, ReplacesInput: len(w.replaced) > 0, HeldBack: w.job.holdsBack(),
	}}
	// A follower that keeps no position would repeat what the datasets of its tees hold.
	datasets := &lake.Group{Continue: (d.Follow || w.job.table != nil) && (lake.IsName(d.Output) || d.Position != ""), Follower: w.job.followerID()}
	for _, t := range w.targets {
		out, err := w.newDestination(ctx, t, datasets)
		switch {
		case err != nil:
			return nil, err
		case t.role == roleMain && s.Summarize != nil:
			set.Main = s.Summarize(out)
		case t.role == roleMain:
			set.Main = out
		case t.role == roleTee:
			set.Tees = append(set.Tees, out)
		default:
			set.Rejects = out
		}
	}
	return set, nil
}

// newDestination chooses the kind of an output. A new kind is registered here.
func (w *wiring) newDestination(ctx context.Context, t target, datasets *lake.Group) (sink.Destination, error) {
	j, d, s := w.job, &w.job.Definition, w.setup
	if t.isDataset() && s.Writers[t.name] == nil {
		return w.newDataset(ctx, t, datasets)
	}
	if t.isEndpoint() && s.Writers[t.name] == nil {
		return w.newEndpoint(t), nil
	}
	if info, err := os.Stat(t.name); err == nil && info.IsDir() && s.Writers[t.name] == nil {
		return nil, fault.Output(t.name, fmt.Errorf("it is a folder; to write a dataset there, name it %s/", t.name))
	}
	o := sink.FileOptions{
		Name: label(t.name), Writer: s.Writers[t.name],
		Printer: t.printer, Compression: t.compression(), Recipients: d.Recipients,
		Hash: s.Hash, DigestFile: d.SHA256, Resume: d.Resume, Sync: d.Position != "",
		Store: s.Store, Monitor: s.Monitor,
	}
	rows, err := j.newTable(t, o.Writer != nil && !s.HeldBack)
	switch {
	case err != nil:
		return nil, err
	case rows != nil:
		return table.NewSink(rows, o, w.spool, s.Warn)
	}
	return sink.NewFile(o)
}
