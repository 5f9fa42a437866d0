package lake

import (
	"github.com/weir-streams/weir/internal/fault"
)

// This file has what a Sink with SinkOptions.Gathering does between Begin and Prepare, in place of Write.

// Base describes the commit that has been begun, to those who write its shares.
func (s *Sink) Base() Base {
	b := s.dataset.stage.share.Base
	b.Rewritable = b.Columns != nil && s.txn.writer.parquet != nil && s.removal.mayRewrite(s.ctx, s.dataset.base)
	return b
}

// Adopt makes the files of shares those of the commit that has been begun. They stay staged if it fails.
func (s *Sink) Adopt(shares Batch) error {
	o := &s.options
	if o.Mode == ReplaceWhere {
		if err := s.removal.choose(s.ctx); err != nil {
			return err
		}
	}
	columns, err := readColumns(shares.Columns)
	if err == nil && o.Files.Table != nil {
		err = o.Files.Table.Add(columns)
	}
	if err != nil {
		return fault.Usagef("%s: %v", s.dataset.name, err)
	}
	return s.txn.writer.adopt(shares.Files, shares.Numbers)
}
