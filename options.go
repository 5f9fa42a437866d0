// Code generated from job.Definition by internal/option/gen. DO NOT EDIT.

package weir

import (
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
)

// options returns the fields of j that a Definition has too.
func (j *Job) options() job.Definition {
	return job.Definition{
		Program:           j.Program,
		ProgramFile:       j.ProgramFile,
		Search:            j.Search,
		Inputs:            j.Inputs,
		Shard:             input.Shard(j.Shard),
		NullInput:         j.NullInput,
		Slurp:             j.Slurp,
		RawInput:          j.RawInput,
		Stream:            j.Stream,
		Seq:               j.Seq,
		Each:              j.Each,
		Encoding:          j.Encoding,
		MaxRecord:         j.MaxRecord,
		Header:            j.Header,
		NoSignRequest:     j.NoSignRequest,
		RequestPayer:      j.RequestPayer,
		From:              format.Name(j.From),
		To:                format.Name(j.To),
		Separator:         j.Separator,
		NoHeader:          j.NoHeader,
		SkipLines:         j.SkipLines,
		Strings:           j.Strings,
		KeepFormulas:      j.KeepFormulas,
		RawOutput:         j.RawOutput,
		JoinOutput:        j.JoinOutput,
		NULOutput:         j.NULOutput,
		ASCII:             j.ASCII,
		SortKeys:          j.SortKeys,
		Indent:            j.Indent,
		Output:            j.Output,
		Compress:          j.Compress,
		Level:             j.Level,
		Tees:              tees(j.Tees),
		Recipients:        j.Recipients,
		Rejects:           j.Rejects,
		SHA256:            j.SHA256,
		MaxRejects:        j.MaxRejects,
		ExitStatus:        j.ExitStatus,
		Resume:            j.Resume,
		Workers:           j.Workers,
		Rate:              job.Rate(j.Rate),
		Memory:            j.Memory,
		SpoolDir:          j.SpoolDir,
		PartitionBy:       j.PartitionBy,
		MaxPartitions:     j.MaxPartitions,
		FileSize:          j.FileSize,
		FileRecords:       j.FileRecords,
		Append:            j.Append,
		Replace:           j.Replace,
		MinRecords:        j.MinRecords,
		MaxRejectsPercent: j.MaxRejectsPercent,
		Follow:            j.Follow,
		SkipExisting:      j.SkipExisting,
		UntilIdle:         j.UntilIdle,
		Position:          j.Position,
		Every:             j.Every,
		Multiline:         j.Multiline,
		ReplaceWhere:      j.ReplaceWhere,
		Upsert:            j.Upsert,
		OutTypes:          j.OutTypes,
		ColumnTypes:       j.ColumnTypes,
		Missing:           j.Missing,
		Decimal:           j.Decimal,
	}
}
