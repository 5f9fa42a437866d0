package parquet

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These are the parts of the format's FileMetaData that reading needs. Unlike parquet-go's structures,
// they tell a count of nulls that is absent from one that is 0.

type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	Rows      int64                  `thrift:"3,required"`
	Groups    []groupEntry           `thrift:"4,required"`
	Metadata  []format.KeyValue      `thrift:"5,optional"`
	CreatedBy string                 `thrift:"6,optional"`
	Orders    []format.ColumnOrder   `thrift:"7,optional"`
}

type groupEntry struct {
	Chunks []chunkEntry `thrift:"1,required"`
	Rows   int64        `thrift:"3,required"`
}

type chunkEntry struct {
	FilePath          string                      `thrift:"1,optional"`
	Pages             pagesEntry                  `thrift:"3,optional"`
	OffsetIndexOffset int64                       `thrift:"4,optional"`
	OffsetIndexLength int32                       `thrift:"5,optional"`
	ColumnIndexOffset int64                       `thrift:"6,optional"`
	ColumnIndexLength int32                       `thrift:"7,optional"`
	Encryption        format.ColumnCryptoMetaData `thrift:"8,optional"`
}

type pagesEntry struct {
	Type             format.Type             `thrift:"1,required"`
	Codec            format.CompressionCodec `thrift:"4,required"`
	Entries          int64                   `thrift:"5,required"`
	Size             int64                   `thrift:"6,required"`
	StoredSize       int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
	Statistics       statistics              `thrift:"12,optional"`
}

type statistics struct {
	SignedMax []byte             `thrift:"1,optional"` // from older writers, which compared all values as signed
	SignedMin []byte             `thrift:"2,optional"`
	Nulls     thrift.Null[int64] `thrift:"3,optional"`
	Max       []byte             `thrift:"5,optional"`
	Min       []byte             `thrift:"6,optional"`
	NaNs      thrift.Null[int64] `thrift:"9,optional"`
}
