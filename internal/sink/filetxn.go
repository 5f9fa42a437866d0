package sink

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
)

// This file has a File as the Txn of each period.

// Write implements Txn.
func (f *File) Write(c *Chunk) error {
	f.result.Records += c.Values
	return f.text.WriteBlock(&c.Packed)
}

// Flush implements Txn.
func (f *File) Flush() error {
	if !f.live() {
		return nil
	}
	return f.text.Flush()
}

// Whole reports whether the text has ended, in this run or in the one whose commit it completes.
func (f *File) Whole() bool { return f.whole }

// Prepare implements Txn. Only a File that is read as it is written can have more than one period.
func (f *File) Prepare(at progress.Position) (saved progress.Output, err error) {
	switch at.Stage {
	case progress.Working:
		saved.Codec, err = f.text.Checkpoint()
		if err == nil {
			err = f.part.Sync()
		}
	case progress.PeriodEnded:
		err = f.Flush()
	default:
		err = f.finish()
	}
	switch {
	case err != nil:
		return saved, err
	case f.part != nil:
		return f.describePart(saved.Codec)
	case f.options.Sync:
		return saved, syncWriter(f.options.Writer)
	}
	return saved, nil
}

// finish ends the text, and makes it and its digest durable.
func (f *File) finish() error {
	if !f.whole {
		err := f.text.Finish()
		if err == nil && f.encrypter != nil {
			err = f.encrypter.Finish()
		}
		if err != nil {
			return err
		}
		f.whole = true
	}
	if f.stored != nil && !f.published {
		if err := f.stored.Prepare(); err != nil {
			return err
		}
	}
	return f.prepareDigest()
}

// syncWriter makes durable what has been written to w, if that is a regular file.
func syncWriter(w io.Writer) error {
	file, isFile := w.(*os.File)
	if !isFile {
		return nil
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // writing reports a file that is of no use
	}
	return errors.Unwrap(file.Sync())
}

// Commit implements Txn. The old digest goes first, so that one which is there always matches.
func (f *File) Commit() error {
	switch {
	case !f.whole:
		return nil
	case f.digest == nil:
		return f.publish()
	}
	name := f.result.DigestFile
	if err := f.options.Store.Remove(context.WithoutCancel(f.ctx), name); err != nil {
		return fault.Output(name, err)
	}
	if err := f.publish(); err != nil {
		return err
	}
	return fault.Output(name, f.digest.Commit())
}

func (f *File) publish() error {
	switch {
	case f.stored == nil || f.published:
		return nil
	case f.part == nil:
		return f.stored.Commit()
	}
	// The part's own Commit would remove it on a failure, and the journal counts on it.
	if err := f.part.Rename(); err != nil {
		return err
	}
	return f.part.SyncDir()
}

// Abort implements Txn.
func (f *File) Abort() error {
	if f.stored == nil {
		return nil
	}
	return f.stored.Abort()
}

// Close implements Destination.
func (f *File) Close() error {
	if f.digest != nil {
		_ = f.digest.Abort() // the next run takes over a part that is left
	}
	// An empty part may be all that a killed run left, and a run that needs it makes it again.
	if f.part != nil && !f.published && (f.text != nil || f.part.Existed() && f.part.Size() > 0) {
		return f.part.Close()
	}
	return f.Abort()
}
