package job

import (
	"fmt"
	"os"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/sink"
)

// newOutputs makes a destination for each target, and changes nothing yet.
func (w *wiring) newOutputs() (*sink.Set, error) {
	d, s := &w.job.Definition, w.setup
	if err := checkNesting(w.targets, s); err != nil {
		return nil, err
	}
	set := &sink.Set{Monitor: s.Monitor, Journal: sink.Journal{
		Store: s.Store, Resume: d.Resume, File: d.Position, ReplacesInput: len(w.replaced) > 0, HeldBack: w.job.holdsBack(),
	}}
	// A follower that keeps no position would repeat what the datasets of its tees hold.
	w.datasets = &lake.Group{Continue: (d.Follow || w.job.table != nil) && (d.exactlyOnce() || d.Position != "")}
	if w.datasets.Continue {
		w.datasets.Follower, w.datasets.Owns = w.job.followerID(), w.ownsPlace
	}
	for _, t := range w.targets {
		open := kindOf(t.name).open
		if s.Writers[t.name] != nil {
			open = (*wiring).newFile
		}
		out, err := open(w, t)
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

// newFile returns the destination for a target that is one file, or a writer.
func (w *wiring) newFile(t target) (sink.Destination, error) {
	j, d, s := w.job, &w.job.Definition, w.setup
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
