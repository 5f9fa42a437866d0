package job

import (
	"os"
	"reflect"
	"runtime"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/ndjson"
)

// This file has what follows from a Definition alone.

// DefaultMaxRecord is the longest record, in bytes, unless Definition.MaxRecord says otherwise.
const DefaultMaxRecord = ndjson.DefaultMaxRecord

// MostRecord is the highest MaxRecord. Half the scanner's reach leaves room for the records that
// share a block with the longest.
const MostRecord = (scan.MaxText + 1) / 2

// MaxWorkers is far above any useful count; each worker holds blocks of its own.
const MaxWorkers = 4096

// defaultLate is how long a window waits for records, unless Definition.Late says otherwise.
const defaultLate = time.Minute

// Fixed returns d without the fields that are free to change.
func (d Definition) Fixed() Definition {
	for field, v := range reflect.ValueOf(&d).Elem().Fields() {
		if field.Tag.Get("resume") == "free" {
			v.SetZero()
		}
	}
	return d
}

// NewStore returns a store that reaches names as the options say. The caller closes it.
func (d *Definition) NewStore(warn func(text string)) *store.Store {
	return &store.Store{Header: d.Header, NoSignRequest: d.NoSignRequest, RequestPayer: d.RequestPayer, Warn: warn}
}

// OutputNames returns the name of every output: the main one, the tees, the rejects.
func (d *Definition) OutputNames() []string {
	names := []string{d.mainName()}
	for _, tee := range d.Tees {
		names = append(names, tee.Output)
	}
	if d.Rejects != "" {
		names = append(names, d.Rejects)
	}
	return names
}

func (d *Definition) mainName() string {
	if d.Output == "" {
		return Standard
	}
	return d.Output
}

// Printer says how the main program's values are printed.
func (d *Definition) Printer() format.Printer {
	p := format.Printer{
		Format: value.Format{SortKeys: d.SortKeys, ASCII: d.ASCII, Colors: d.Colors},
		Raw:    d.RawOutput, Join: d.JoinOutput, NUL: d.NULOutput, Seq: d.Seq,
	}
	if d.Indent != nil {
		p.Format.Indent, p.Format.Tab, p.Format.Lines = max(*d.Indent, 0), *d.Indent < 0, *d.Indent == 0
	}
	return p
}

// streams reports whether the records are events. As in jq, -R overrides --stream.
func (d *Definition) streams() bool { return d.Stream && !d.RawInput }

func (d *Definition) maxRecord() int {
	if d.MaxRecord == 0 {
		return DefaultMaxRecord
	}
	return int(d.MaxRecord)
}

func (d *Definition) workers() int {
	if d.Workers <= 0 {
		return runtime.GOMAXPROCS(0)
	}
	return d.Workers
}

// Periodic reports whether a run commits as it goes, so that Setup.Stop is a normal way to end it.
func (d *Definition) Periodic() bool { return d.Follow || d.Every > 0 && !d.windowsEnd() }

// periodOption returns the option that makes d Periodic.
func (d *Definition) periodOption() option.Name {
	if d.Follow {
		return option.Follow
	}
	return option.Every
}

func (d *Definition) late() time.Duration {
	if d.Late == nil {
		return defaultLate
	}
	return *d.Late
}

// windowsEnd reports whether the job has windows, and its inputs are sure to end. All windows then close
// at that end, and the run has one commit like any other.
func (d *Definition) windowsEnd() bool {
	return d.Time != "" && !d.Follow && len(d.Inputs) > 0 && !slices.ContainsFunc(d.Inputs, func(name string) bool {
		info, err := os.Stat(name)
		return name == Standard || err == nil && !info.Mode().IsRegular() && !info.IsDir()
	})
}

// changeOptions returns those that are given, of the options that say what becomes of a dataset's rows.
func (d *Definition) changeOptions() (given []option.Name) {
	names := []option.Name{option.Append, option.Replace, option.ReplaceWhere, option.Upsert}
	for i, isGiven := range []bool{d.Append, d.Replace, d.ReplaceWhere != "", d.Upsert != ""} {
		if isGiven {
			given = append(given, names[i])
		}
	}
	return given
}

// inner returns a job for files that a run of d reads beside its inputs. It works as d does, but none of
// the options that describe those inputs hold for it.
func (d *Definition) inner(program string) Definition {
	return Definition{Program: program, MaxRecord: MostRecord, MaxWindow: d.MaxWindow, Workers: d.Workers, Memory: d.Memory, SpoolDir: d.SpoolDir}
}
