// Package writer makes Parquet files.
package writer

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

const (
	magic         = "PAR1"
	maxFooter     = 256 << 20
	maxPageSize   = 1 << 30
	secondsPerDay = 24 * 60 * 60
)

// signed reads an INT32 or INT64.
func signed(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(raw)))
	}
	return int64(binary.LittleEndian.Uint64(raw))
}

func decodeThrift(data []byte, into any) (int, error) {
	return 0, thrift.Unmarshal(new(thrift.CompactProtocol), data, into)
}
