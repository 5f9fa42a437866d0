package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format/table"
)

const (
	// checkpointInterval is the most commits between two checkpoints.
	checkpointInterval = 100
	// longTail is how many file actions are worth a checkpoint, however few their commits.
	longTail = 10_000
)

// checkpointColumns are the columns of the checkpoints that weir writes.
const checkpointColumns = `struct<` +
	`protocol:struct<minReaderVersion:int32,minWriterVersion:int32,readerFeatures:list<string>,writerFeatures:list<string>>,` +
	`metaData:struct<id:string,name:string,description:string,format:struct<provider:string,options:map<string,string>>,` +
	`schemaString:string,partitionColumns:list<string>,configuration:map<string,string>,createdTime:int64>,` +
	`txn:struct<appId:string,version:int64,lastUpdated:int64>,` +
	`add:struct<` + fileColumns + `,modificationTime:int64,stats:string,tags:map<string,string>>,` +
	`remove:struct<` + fileColumns + `,deletionTimestamp:int64,extendedFileMetadata:boolean>,` +
	`checkpointMetadata:struct<version:int64>>`

const fileColumns = `path:string,partitionValues:map<string,string>,size:int64,dataChange:boolean,` +
	`deletionVector:struct<storageType:string,pathOrInlineDv:string,offset:int32,sizeInBytes:int32,cardinality:int64>`

func (s *Snapshot) wantsCheckpoint() bool {
	interval, err := strconv.Atoi(s.metadata.Configuration["delta.checkpointInterval"])
	if err != nil || interval < 1 {
		interval = checkpointInterval
	}
	files := 0
	for _, c := range s.tail {
		files += len(c.adds) + len(c.removes)
	}
	return len(s.tail) >= min(interval, checkpointInterval) || files >= longTail
}

// writeCheckpoint returns s as it is read from its new checkpoint.
func (c *Catalog) writeCheckpoint(ctx context.Context, s *Snapshot) (*Snapshot, error) {
	var rows bytes.Buffer
	encoder, count := json.NewEncoder(&rows), int64(0)
	err := s.eachAction(ctx, func(a action) error {
		count++
		return encoder.Encode(a)
	})
	if err != nil {
		return nil, err
	}
	columns, err := column.Parse(checkpointColumns)
	if err != nil {
		return nil, err
	}
	if !s.protocol.hasReaderFeature("v2Checkpoint") {
		columns.Fields = columns.Fields[:len(columns.Fields)-1]
	}
	file, err := table.ParquetOf(columns, rows.Bytes(), table.ParquetOptions{Delta: true})
	if err != nil {
		return nil, err
	}
	name := c.table.checkpointName(s.version)
	if err := c.putNew(ctx, name, file); err != nil {
		return nil, err
	}
	if h, err := c.table.readHint(ctx); err == nil && h.Version < s.version {
		text, _ := json.Marshal(hint{s.version, count})
		_ = c.table.store.Put(ctx, c.table.logName(hintName), text) // readers find the checkpoint without it
	}
	shorter := *s
	shorter.checkpoint, shorter.tail = checkpoint{s.version, []string{name}}, nil
	return &shorter, nil
}

// eachAction gives visit the rows of a checkpoint of s.
func (s *Snapshot) eachAction(ctx context.Context, visit func(action) error) error {
	m := *s.metadata // in a checkpoint, these may not be null
	m.Format.Options, m.Configuration = orEmpty(m.Format.Options), orEmpty(m.Configuration)
	m.PartitionColumns = append([]string{}, m.PartitionColumns...)
	actions := []action{{Protocol: s.protocol}, {Metadata: &m}}
	if s.protocol.hasReaderFeature("v2Checkpoint") {
		actions = append(actions, action{CheckpointMetadata: &checkpointMetadata{s.version}})
	}
	for _, x := range s.txns {
		actions = append(actions, action{Txn: x})
	}
	for _, a := range actions {
		if err := visit(a); err != nil {
			return err
		}
	}
	err := s.eachLive(ctx, checkpointQuery{stats: true}, func(f *fileAction) error {
		add := fileAction{
			Path: f.Path, PartitionValues: f.PartitionValues, Size: f.Size, ModificationTime: max(f.ModificationTime, 1),
			Stats: f.Stats, Tags: f.Tags, DeletionVector: f.DeletionVector,
		}
		if add.PartitionValues == nil {
			add.PartitionValues = json.RawMessage("{}")
		}
		return visit(action{Add: &add})
	})
	if err != nil {
		return err
	}
	expired := s.filesExpire().UnixMilli()
	return s.eachRemoved(ctx, func(f *fileAction) error {
		if f.DeletionTimestamp < expired {
			return nil
		}
		// The partition is optional here, and delta-rs cannot write its next checkpoint after one that is null.
		return visit(action{Remove: &fileAction{Path: f.Path, Size: f.Size, DeletionTimestamp: f.DeletionTimestamp, DeletionVector: f.DeletionVector}})
	})
}

func orEmpty(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}
