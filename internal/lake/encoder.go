package lake

import (
	"encoding/binary"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An encoder prints results as frames, on one goroutine.
type encoder struct {
	rows  format.Encoder
	arena value.Arena

	partition   []byte       // the id for all results, if there is no partitioner
	partitioner *partitioner // nil without a program
	// columns are those that a table has already. A key that is among them gets its value in every row,
	// which would otherwise read as null. With dropsKeys, any other key is stored in the folder alone.
	columns   map[string]bool
	dropsKeys bool

	rule *ruleRunner // nil without SinkOptions.Rule
}

func (e *encoder) Append(dst []byte, v value.Value) ([]byte, error) {
	r, err := e.route(v)
	if err != nil {
		return dst, err
	}
	return e.appendFrame(dst, r)
}

// A routed is a result as its file is to store it, with the id of its partition and its key.
type routed struct {
	row            value.Value
	partition, key []byte
}

// route returns what is valid until the next call.
func (e *encoder) route(v value.Value) (_ routed, err error) {
	partition, stored, read := e.partition, v, v
	if e.partitioner != nil {
		e.arena.Reset()
		v = value.Share(v)
		partition, err = e.partitioner.of(v)
		if err == nil {
			stored, read, err = e.placeKeys(v)
		}
	}
	var key []byte
	if err == nil && e.rule != nil {
		key, err = e.rule.apply(read)
	}
	return routed{stored, partition, key}, err
}

func (e *encoder) appendFrame(dst []byte, r routed) ([]byte, error) {
	start, partition, key := len(dst), r.partition, r.key
	dst, err := e.rows.Append(append(dst, make([]byte, rowHeader)...), r.row)
	if err != nil {
		return dst[:start], err
	}
	dst[start] = rowFrame
	binary.LittleEndian.PutUint64(dst[start+1:], uint64(len(dst)-start-rowHeader))
	binary.LittleEndian.PutUint16(dst[start+9:], uint16(len(partition))) // AppendFolder bounds it
	binary.LittleEndian.PutUint32(dst[start+11:], uint32(len(key)))
	return append(append(dst, partition...), key...), nil
}

func (e *encoder) placesKeys() bool { return e.columns != nil || e.rule != nil }

// placeKeys returns a result as its file is to store it and, if a rule needs that, as it will be read,
// with the keys of its partition as fields.
func (e *encoder) placeKeys(result value.Value) (stored, read value.Value, err error) {
	stored, read = result, result
	if !e.placesKeys() {
		return stored, read, nil
	}
	for _, key := range e.partitioner.fields() {
		_, has := e.arena.Get(result, key.Key)
		if !has && e.rule != nil {
			read = e.arena.Set(read, key.Key, key.Value)
		}
		switch isColumn := e.columns[key.Key]; {
		case isColumn && !has:
			stored = e.arena.Set(stored, key.Key, key.Value)
		case !isColumn && has && e.dropsKeys:
			stored, err = e.arena.Delete(stored, [][]value.Value{{value.String(key.Key)}})
		}
	}
	if e.rule != nil && read.Kind() == value.KindObject {
		for _, key := range e.partitioner.changed {
			read = e.arena.Set(value.Share(read), key.Key, key.Value)
		}
	}
	return stored, read, err
}

// EndRecord implements format.RecordEnder.
func (e *encoder) EndRecord(dst []byte) []byte { return append(dst, endFrame) }

// SetFilename implements format.FilenameUser.
func (e *encoder) SetFilename(filename func() value.Value) {
	if e.partitioner != nil {
		e.partitioner.filename = filename
	}
}
