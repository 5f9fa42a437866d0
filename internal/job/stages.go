package job

import (
	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/whole"
)

// newEvaluation returns the stage that runs the programs and prints for the outputs.
func (w *wiring) newEvaluation(outputs *sink.Set, period source.Period) (_ *eval.Stage, err error) {
	j, s := w.job, w.sizes
	if period.Window != nil {
		j, err = j.inWindow(*period.Window)
		if err != nil {
			return nil, err
		}
	}
	d := &j.Definition
	o := eval.Options{
		Main: eval.Branch{Program: j.main, Plan: j.plans.main, Encoding: j.mainEncoding(outputs.Main)},
		Null: d.NullInput, Slurp: d.Slurp, SlurpText: d.RawInput, ReadAll: j.period(w.setup) > 0,
		Whole:   whole.Options{Spool: w.spool, Workers: s.workers, Monitor: w.setup.Monitor, Notify: w.setup.Notify},
		Workers: s.workers, ChunkSize: s.chunk, FlushEveryRecords: s.flushEveryRecords, MaxRecord: d.maxRecord(),
	}
	o.Periods = eval.Periods{Salvage: d.Periodic() && j.keepsResults(), Carry: j.isCarried(w.setup), Continues: period.Continues}
	switch {
	case d.Time != "": // a follower writes a window whole or not at all
		o.Periods.Salvage = o.Periods.Salvage && !d.Follow
	case d.Follow:
		o.Periods.Continues = func() bool { return true }
	case d.Resume:
		o.Periods.SaveEvery = max(w.setup.CheckpointEvery/4, 1) // so that one is at hand when a checkpoint is due
	}
	if piece := w.setup.Piece; piece != nil {
		o.Whole.Piece, o.Exchange = piece.Number, piece.Exchange
	}
	for i, tee := range d.Tees {
		o.Tees = append(o.Tees, eval.Branch{Program: j.tees[i], Plan: j.plans.tees[i], Encoding: outputs.Tees[i], Name: label(tee.Output)})
	}
	if plans := j.plans.elements; plans != nil {
		o.Main.Elements = plans[0]
		for i := range o.Tees {
			o.Tees[i].Elements = plans[1+i]
		}
	}
	if outputs.Rejects != nil {
		o.Rejects = &eval.Rejects{Encoding: outputs.Rejects, Max: -1}
		if d.MaxRejects != nil {
			o.Rejects.Max = *d.MaxRejects
		}
	}
	if d.Time != "" && period.Window == nil { // there are only bad records, of which no summary is wanted
		o.Null, o.Slurp, o.Main.Plan = false, false, nil
		for i := range o.Tees {
			o.Tees[i].Plan = nil
		}
	}
	return eval.New(o), nil
}
