package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store/storetest"
)

// This file has the commands of a history, each with what it must make of a plain list of rows.

type row struct {
	serial, id int // the first is unique
	day        string
	n          int
}

// A command is one run of weir on the dataset of a history.
type command struct {
	job.Definition
	compacts bool

	want       []row
	torn       int  // lines that it rejects
	keepsOrder bool // of the rows in each partition
	guarded    bool // the guard must refuse it
}

func (c command) run(ctx context.Context, setup job.Setup) error {
	c.Workers = 2
	if c.compacts {
		return job.Compact(ctx, c.Definition, setup)
	}
	compiled, err := job.Compile(c.Definition, job.Access{})
	if err != nil {
		return err
	}
	_, err = compiled.Run(ctx, setup)
	if err == nil && c.guarded {
		return errors.New("the guard has let it pass")
	}
	return err
}

func (c command) describe() string {
	text, _ := json.Marshal(c.Definition) // it is only for a failure's message
	return fmt.Sprintf("%s, compacts %t, guarded %t", text, c.compacts, c.guarded)
}

func (h *history) chooseLayout() {
	formats := []format.Name{format.NameJSON, format.NameCSV, format.NameParquet, format.NameDelta}
	if only := os.Getenv("WEIR_FORMAT"); only != "" {
		formats = []format.Name{format.Name(only)}
	}
	h.layout.To = formats[h.rng.IntN(len(formats))]
	if h.rng.IntN(4) == 0 {
		h.layout.Compress = "gzip"
	}
	switch h.rng.IntN(3) {
	case 0:
		h.partitionOf = func(row) string { return "" }
	case 1:
		h.layout.PartitionBy, h.partitionOf = "{day}", func(r row) string { return r.day }
	default:
		h.layout.PartitionBy, h.partitionOf = "{k: (.id % 3)}", func(r row) string { return fmt.Sprint(r.id % 3) }
	}
}

func (h *history) nextCommand() command {
	var c command
	// A dataset that is there knows its layout.
	if !h.exists || h.rng.IntN(4) == 0 {
		c.Definition = h.layout
	}
	c.Program, c.Output, c.FileRecords = ".", h.lake, int64(h.rng.IntN(2)*3)
	makers := []func(*command){h.add, h.ingest, h.follow, h.upsert, h.replace, h.backfill, h.update, h.erase, h.rewrite, h.compact}
	if !h.exists {
		makers = makers[:4]
	}
	makers[h.rng.IntN(len(makers))](&c)
	return c
}

// newRows returns up to most rows that pass keep.
func (h *history) newRows(most int, keep func(row) bool) (rows []row) {
	for range 1 + h.rng.IntN(most) {
		h.serial++
		if r := (row{h.serial, h.rng.IntN(12), fmt.Sprint("d", h.rng.IntN(3)), h.rng.IntN(10)}); keep == nil || keep(r) {
			rows = append(rows, r)
		}
	}
	return rows
}

// write adds the rows to an input file, sometimes with a torn line, and returns the file's name.
func (h *history) write(c *command, name string, rows []row, mayTear bool) string {
	name = filepath.Join(h.inputs, name)
	text, _ := os.ReadFile(name) // only the log is there already
	for _, r := range rows {
		text = fmt.Appendf(text, `{"serial":%d,"id":%d,"day":%q,"n":%d}`+"\n", r.serial, r.id, r.day, r.n)
	}
	if mayTear && h.rng.IntN(3) == 0 {
		text, c.Rejects, c.torn = append(text, "torn\n"...), h.rejects, c.torn+1
	}
	storetest.Must(h.t, os.WriteFile(name, text, 0o666))
	return name
}

// give makes the rows the command's input.
func (h *history) give(c *command, rows []row) {
	c.Inputs = []string{h.write(c, fmt.Sprint(h.serial, ".json"), rows, true)}
}

func without(rows []row, gone func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), gone)
}

func (h *history) add(c *command) {
	rows := h.newRows(12, nil)
	h.give(c, rows)
	c.Append, c.want, c.keepsOrder = h.exists || h.rng.IntN(2) == 0, slices.Concat(h.rows, rows), true
}

// ingest adds files to a folder, of which earlier commands have taken the others.
func (h *history) ingest(c *command) {
	c.want = h.rows
	for files := h.rng.IntN(3); files > 0 || !h.ingested; files-- {
		rows := h.newRows(8, nil)
		h.write(c, fmt.Sprintf("in/%05d.json", h.serial), rows, true)
		c.want, h.ingested = slices.Concat(c.want, rows), true
	}
	folder := []string{"in", "in/", "in/../in", "in/*.json"}[h.rng.IntN(4)]
	c.Inputs, c.Append, c.Resume, c.keepsOrder = []string{h.inputs + "/" + folder}, true, true, true
}

func (h *history) follow(c *command) {
	rows := h.newRows(8, nil)
	c.Inputs = []string{h.write(c, "app.log", rows, true)}
	c.Append, c.Follow, c.UntilIdle, c.want, c.keepsOrder = true, true, time.Nanosecond, slices.Concat(h.rows, rows), true
}

func (h *history) upsert(c *command) {
	rows := h.newRows(6, nil)
	h.give(c, rows)
	c.Upsert, c.Resume, c.want = ".id", h.rng.IntN(3) == 0, h.rows
	for _, r := range rows {
		c.want = append(without(c.want, func(old row) bool { return old.id == r.id }), r)
	}
}

func (h *history) replace(c *command) {
	rows := h.newRows(16, nil)
	h.give(c, rows)
	replaced := func(old row) bool {
		return slices.ContainsFunc(rows, func(r row) bool { return h.partitionOf(r) == h.partitionOf(old) })
	}
	c.Replace, c.Resume, c.keepsOrder = true, h.rng.IntN(2) == 0, true
	h.expect(c, slices.Concat(without(h.rows, replaced), rows))
}

// expect is for a command that the guard judges.
func (h *history) expect(c *command, want []row) {
	surplus := map[string]int{}
	for _, r := range want {
		surplus[h.partitionOf(r)] += 2
	}
	for _, r := range h.rows {
		surplus[h.partitionOf(r)]--
		c.guarded = c.guarded || surplus[h.partitionOf(r)] < 0
	}
	c.want = want
	if c.guarded {
		c.want = h.rows
	}
}

// predicate gives the command one, and returns its twin.
func (h *history) predicate(c *command) (holds func(row) bool) {
	day, n := fmt.Sprint("d", h.rng.IntN(3)), h.rng.IntN(10)
	switch h.rng.IntN(5) {
	case 0:
		c.ReplaceWhere, holds = "true", func(row) bool { return true }
	case 1:
		c.ReplaceWhere, holds = fmt.Sprintf(".day == %q", day), func(r row) bool { return r.day == day }
	case 2:
		c.ReplaceWhere, holds = fmt.Sprintf(".day >= %q and .n < %d", day, n), func(r row) bool { return r.day >= day && r.n < n }
	case 3:
		c.ReplaceWhere, holds = fmt.Sprintf(".day == %q or .id == %d", day, n), func(r row) bool { return r.day == day || r.id == n }
	default:
		c.ReplaceWhere, holds = fmt.Sprintf(".n > %d", n), func(r row) bool { return r.n > n }
	}
	return holds
}

func (h *history) backfill(c *command) {
	holds := h.predicate(c)
	rows := h.newRows(12, holds)
	h.give(c, rows)
	c.Resume, c.want = h.rng.IntN(2) == 0, slices.Concat(without(h.rows, holds), rows)
}

// update is not idempotent, so it shows a repeat that is applied twice.
func (h *history) update(c *command) {
	holds := h.predicate(c)
	c.Program, c.Inputs, c.want = fmt.Sprintf(`.n += 1 | .day = "d1" | select(%d > 0)`, h.nextSerial()), []string{h.lake}, slices.Clone(h.rows)
	for i, r := range c.want {
		if holds(r) {
			c.want[i].n, c.want[i].day = r.n+1, "d1"
		}
	}
}

// nextSerial makes a program unlike that of any earlier command, which it must not be taken to repeat.
func (h *history) nextSerial() int {
	h.serial++
	return h.serial
}

func (h *history) erase(c *command) {
	holds := h.predicate(c)
	c.Program, c.NullInput, c.want = fmt.Sprint(h.nextSerial(), " | empty"), true, without(h.rows, holds)
}

func (h *history) rewrite(c *command) {
	least := h.rng.IntN(5)
	c.Program = fmt.Sprintf("select(.n >= %d and %d > 0) | .n += 1", least, h.nextSerial())
	c.Inputs, c.Replace, c.Resume, c.keepsOrder = []string{h.lake}, true, h.rng.IntN(2) == 0, true
	want := without(h.rows, func(r row) bool { return r.n < least })
	for i := range want {
		want[i].n++
	}
	h.expect(c, want)
}

func (h *history) compact(c *command) {
	*c = command{Definition: job.Definition{Output: h.lake, FileSize: int64(h.rng.IntN(2) * 400)}, compacts: true, want: h.rows, keepsOrder: true}
}
