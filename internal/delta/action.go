package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// An action is one line of a commit, or one row of a checkpoint. At most one field is set. The names
// in this file are those of the protocol.
type action struct {
	CommitInfo         *commitInfo         `json:"commitInfo,omitempty"`
	Protocol           *protocol           `json:"protocol,omitempty"`
	Metadata           *metadata           `json:"metaData,omitempty"`
	Txn                *txn                `json:"txn,omitempty"`
	Add                *fileAction         `json:"add,omitempty"`
	Remove             *fileAction         `json:"remove,omitempty"`
	Sidecar            *sidecar            `json:"sidecar,omitempty"`
	CheckpointMetadata *checkpointMetadata `json:"checkpointMetadata,omitempty"`
}

type commitInfo struct {
	Timestamp           int64          `json:"timestamp"`
	InCommitTimestamp   int64          `json:"inCommitTimestamp,omitempty"`
	Operation           string         `json:"operation"`
	OperationParameters map[string]any `json:"operationParameters"`
	IsBlindAppend       bool           `json:"isBlindAppend"`
	EngineInfo          string         `json:"engineInfo"`
	TxnID               string         `json:"txnId"`
}

type metadata struct {
	ID          string  `json:"id"`
	Name        *string `json:"name,omitempty"`
	Description *string `json:"description,omitempty"`
	Format      struct {
		Provider string            `json:"provider"`
		Options  map[string]string `json:"options"`
	} `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	CreatedTime      *int64            `json:"createdTime,omitempty"`
}

// A txn is a number that an application keeps in the log.
type txn struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitempty"`
}

// A fileAction adds a data file to the table, or removes one.
type fileAction struct {
	Path                 string          `json:"path"` // a URI
	PartitionValues      json.RawMessage `json:"partitionValues,omitempty"`
	Size                 int64           `json:"size"`
	ModificationTime     int64           `json:"modificationTime,omitempty"`
	DeletionTimestamp    int64           `json:"deletionTimestamp,omitempty"`
	DataChange           bool            `json:"dataChange"`
	ExtendedFileMetadata bool            `json:"extendedFileMetadata,omitempty"`
	Stats                string          `json:"stats,omitempty"`
	Tags                 json.RawMessage `json:"tags,omitempty"`
	DeletionVector       *deletionVector `json:"deletionVector,omitempty"`
}

type deletionVector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDv string `json:"pathOrInlineDv"`
	Offset         *int64 `json:"offset,omitempty"`
	SizeInBytes    int64  `json:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality"`
}

// A sidecar is a file that holds some of the file actions of a checkpoint.
type sidecar struct {
	Path string `json:"path"`
}

type checkpointMetadata struct {
	Version int64 `json:"version"`
}

// A fileKey is what a removal must share with an addition to undo it.
type fileKey struct{ path, vector string }

func (f *fileAction) key() fileKey {
	key := fileKey{path: unescapePath(f.Path)}
	if v := f.DeletionVector; v != nil {
		key.vector = v.StorageType + v.PathOrInlineDv
		if v.Offset != nil {
			key.vector += "@" + strconv.FormatInt(*v.Offset, 10)
		}
	}
	return key
}

// decodeAction reads a line or a row, and keeps no reference to it. It passes over the actions and the
// fields that it does not know, as the protocol asks. The file actions of a table are many, so they are
// taken from the value directly.
func decodeAction(arena *value.Arena, row value.Value) (a action, err error) {
	if row.Kind() != value.KindObject {
		return a, errors.New("an action is not an object")
	}
	for _, m := range arena.Members(row) {
		if m.Value.Kind() == value.KindNull {
			continue
		}
		switch m.Key {
		case "add":
			a.Add, err = decodeFileAction(arena, m.Value)
		case "remove":
			a.Remove, err = decodeFileAction(arena, m.Value)
		case "commitInfo":
			_ = unmarshal(m.Value, &a.CommitInfo) // it may hold anything, and what fits is kept
		case "protocol":
			err = unmarshal(m.Value, &a.Protocol)
		case "metaData":
			err = unmarshal(m.Value, &a.Metadata)
		case "txn":
			err = unmarshal(m.Value, &a.Txn)
		case "sidecar":
			err = unmarshal(m.Value, &a.Sidecar)
		}
		if err != nil {
			return a, fmt.Errorf("%s: %w", m.Key, err)
		}
	}
	return a, nil
}

func unmarshal(v value.Value, into any) error { return json.Unmarshal(value.AppendJSON(nil, v), into) }

func decodeFileAction(arena *value.Arena, object value.Value) (*fileAction, error) {
	if object.Kind() != value.KindObject {
		return nil, errors.New("it is not an object")
	}
	f := &fileAction{DataChange: true}
	for _, m := range arena.Members(object) {
		switch v, kind := m.Value, m.Value.Kind(); {
		case kind == value.KindNull:
		case m.Key == "path" && kind == value.KindString:
			f.Path = strings.Clone(arena.Str(v))
		case m.Key == "partitionValues":
			f.PartitionValues = value.AppendJSON(nil, v)
		case m.Key == "size" && kind == value.KindNumber:
			f.Size = int64(v.Float())
		case m.Key == "modificationTime" && kind == value.KindNumber:
			f.ModificationTime = int64(v.Float())
		case m.Key == "deletionTimestamp" && kind == value.KindNumber:
			f.DeletionTimestamp = int64(v.Float())
		case m.Key == "dataChange":
			f.DataChange = v.Truthy()
		case m.Key == "stats" && kind == value.KindString:
			f.Stats = strings.Clone(arena.Str(v))
		case m.Key == "stats_parsed" && f.Stats == "":
			f.Stats = string(value.AppendJSON(nil, v))
		case m.Key == "tags":
			f.Tags = value.AppendJSON(nil, v)
		case m.Key == "deletionVector":
			if err := unmarshal(v, &f.DeletionVector); err != nil {
				return nil, err
			}
		}
	}
	if f.Path == "" {
		return nil, errors.New("it has no path")
	}
	return f, nil
}

// encode returns the lines of the commit's file.
func (c *commit) encode() ([]byte, error) {
	actions := []action{{CommitInfo: &c.info}, {Protocol: c.protocol}, {Metadata: c.metadata}}
	for _, x := range c.txns {
		actions = append(actions, action{Txn: x})
	}
	for _, f := range c.removes {
		actions = append(actions, action{Remove: f})
	}
	for _, f := range c.adds {
		actions = append(actions, action{Add: f})
	}
	var text []byte
	for _, a := range actions {
		if a == (action{}) {
			continue
		}
		line, err := json.Marshal(a)
		if err != nil {
			return nil, err
		}
		text = append(append(text, line...), '\n')
	}
	return text, nil
}
