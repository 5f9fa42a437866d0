package job

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// journalVersion is the format that is written. Every later release reads every earlier one.
const journalVersion = 1

// A checkpoint is the content of a journal. It is a stored format, which docs/reliability.md describes.
type checkpoint struct {
	Version  int            `json:"weir_journal"`
	Command  string         `json:"command"`
	Inputs   string         `json:"inputs"`
	Prepared bool           `json:"committing"`
	Position input.Position `json:"position"`
	Tally    eval.Tally     `json:"done"`
	Outputs  []sink.State   `json:"outputs"`
}

var errNoJournal = errors.New("it is not a journal of weir's, or is damaged")

func readCheckpoint(ctx context.Context, s *store.Store, name string) (*checkpoint, error) {
	const most = 256 << 20 // that of a dataset lists its files
	info, err := s.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	if info.Size < 0 || info.Size > most {
		return nil, errNoJournal
	}
	file, err := s.Open(ctx, name, store.Range{})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return parseCheckpoint(data)
}

// crcField ends a journal, so that a damaged number is not taken for a position.
const crcField = `,"crc":`

func withCRC(body []byte) []byte {
	return fmt.Appendf(slices.Clip(body), "%s%d}\n", crcField, crc32.ChecksumIEEE(body))
}

func parseCheckpoint(data []byte) (*checkpoint, error) {
	var c checkpoint
	err := json.Unmarshal(data, &c)
	if c.Version > journalVersion {
		return &c, nil // whatever its other fields have become
	}
	end := bytes.LastIndex(data, []byte(crcField))
	if err != nil || c.Version < 1 || end < 0 || !bytes.Equal(data, withCRC(data[:end])) {
		return nil, errNoJournal
	}
	return &c, nil
}

// write replaces the journal, durably.
func (c *checkpoint) write(ctx context.Context, s *store.Store, name string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return s.Put(ctx, name, withCRC(bytes.TrimSuffix(data, []byte("}"))))
}
