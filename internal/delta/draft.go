package delta

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/view"
)

// draft returns the actions of the proposal, as the version after p.onto.
func (p *proposal) draft(ctx context.Context) (*commit, error) {
	now := time.Now().UnixMilli()
	if tail := p.onto.tail; len(tail) > 0 { // times order the versions and the files, whatever the clocks say
		now = max(now, tail[len(tail)-1].time()+1)
	}
	c := &commit{version: p.onto.version + 1, info: p.info(now)}
	if err := p.draftSettings(ctx, c); err != nil {
		return nil, err
	}
	next, err := p.onto.after(c)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(p.notes)) {
		c.txns = append(c.txns, &txn{AppID: notesApp + key, Version: p.notes[key]}) // with no time, it never expires
	}
	for _, path := range slices.Sorted(maps.Keys(p.removed)) {
		f := p.removed[path]
		c.removes = append(c.removes, &fileAction{
			Path: f.Path, PartitionValues: f.PartitionValues, Size: f.Size, DeletionVector: f.DeletionVector,
			DeletionTimestamp: now, DataChange: removesRows(p.change), ExtendedFileMetadata: f.PartitionValues != nil,
		})
	}
	places := p.newPlaces()
	for i, f := range p.change.Add {
		values, err := next.schema.partitionValues(f.Fields())
		if err != nil {
			return nil, err
		}
		c.adds = append(c.adds, &fileAction{
			Path: escapePath(f.Name), PartitionValues: values, Size: f.Size, ModificationTime: places.timeOf(f.File, now),
			DataChange: !p.change.SameRows && !p.change.Copies[f.Name], Stats: next.statsOf(p.footers[i]),
		})
	}
	return c, nil
}

func (p *proposal) info(now int64) commitInfo {
	info := commitInfo{Timestamp: now, Operation: "WRITE", EngineInfo: "weir", TxnID: p.change.ID}
	switch {
	case p.change.SameRows:
		info.Operation, info.OperationParameters = "OPTIMIZE", map[string]any{}
	case removesRows(p.change):
		info.OperationParameters = map[string]any{"mode": "Overwrite"}
	default:
		info.OperationParameters, info.IsBlindAppend = map[string]any{"mode": "Append"}, p.change.Depends == nil
	}
	return info
}

// places keeps the rows of a compaction where they were in the reading order. For each partition it has
// the files that are removed, and that have not yet been matched by as many new rows.
type places map[string][]place

type place struct{ time, rows int64 }

func (p *proposal) newPlaces() places {
	all := places{}
	for _, f := range p.change.Remove {
		if old := p.removed[f.Name]; old != nil && p.change.SameRows {
			all[f.Partition()] = append(all[f.Partition()], place{old.ModificationTime, f.Records})
		}
	}
	return all
}

// timeOf returns the modificationTime of the next new file of its partition.
func (all places) timeOf(f catalog.File, now int64) int64 {
	left := all[f.Partition()]
	if len(left) == 0 {
		return now
	}
	first := max(left[0].time, 1)
	for rows := f.Records; rows > 0 && len(left) > 0; {
		taken := min(rows, left[0].rows)
		rows, left[0].rows = rows-taken, left[0].rows-taken
		if left[0].rows == 0 {
			left = left[1:]
		}
	}
	all[f.Partition()] = left
	return first
}

// draftSettings gives c the metadata and the protocol, where the proposal changes them.
func (p *proposal) draftSettings(ctx context.Context, c *commit) error {
	old, layout := p.onto, p.change.Layout
	m := metadata{PartitionColumns: []string{}, Configuration: map[string]string{}}
	if old.metadata != nil {
		m = *old.metadata
	} else {
		id := make([]byte, 16)
		_, _ = rand.Read(id)                            // which never fails
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // a UUID of version 4
		m.ID, m.CreatedTime, m.Format.Provider = formatUUID(id), &c.info.Timestamp, "parquet"
	}
	changed := old.metadata == nil
	if len(p.change.Add) > 0 || changed {
		root, keys, err := p.columns(ctx)
		if err != nil {
			return err
		}
		if changed || !root.equal(old.schema.root) || !slices.Equal(keys, old.schema.keyNames()) {
			text, err := json.Marshal(root)
			if err != nil {
				return err
			}
			m.SchemaString, m.PartitionColumns, changed = string(text), keys, true
			c.protocol = protocolFor(root, old.protocol)
		}
		// Each change of the metadata fails the writers of other engines that are at work, so these
		// settings go along with one, and cause none.
		if changed {
			m.Configuration = withSettings(m.Configuration, layout)
		}
	}
	if changed {
		if m.Format.Options == nil {
			m.Format.Options = map[string]string{}
		}
		c.metadata = &m
	}
	return nil
}

func withSettings(old map[string]string, layout catalog.Layout) map[string]string {
	settings := map[string]string{}
	maps.Copy(settings, old)
	level := ""
	if layout.Level != 0 {
		level = strconv.Itoa(layout.Level)
	}
	for key, text := range map[string]string{programSetting: layout.Program, compressSetting: layout.Compress, levelSetting: level} {
		if text == "" {
			delete(settings, key)
		} else {
			settings[key] = text
		}
	}
	return settings
}

// protocolFor returns the lowest protocol that a table with these columns can have, or nil if it has that.
func protocolFor(root *dataType, old *protocol) *protocol {
	needed := old
	if needed == nil {
		needed = &protocol{MinReaderVersion: 1, MinWriterVersion: 2}
	}
	if root.has(view.TimestampNTZ) {
		needed = needed.withFeature("timestampNtz")
	}
	if needed == old {
		return nil
	}
	return needed
}
