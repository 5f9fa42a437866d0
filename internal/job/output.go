package job

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"os"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/store"
)

// The endings of the files that lie beside an output.
const (
	partEnding    = ".part"
	digestEnding  = ".sha256"
	journalEnding = ".journal"
)

// An output takes text through compression, encryption and the hash to where it is stored.
type output struct {
	Output
	target     disk.Target // of a local name
	digestName string      // "" if no digest file is due
	monitor    *Monitor

	stored    store.Output // nil for a Writer
	part      *disk.Part   // stored, under Spec.Resume
	published bool         // by the run whose commit this one completes

	text      *codec.Writer
	encrypter *codec.Encrypter
	hash      hash.Hash
	size      int64
	records   int64
}

// live reports whether someone may be reading the output as it is written.
func (o *output) live() bool { return o.Writer != nil || o.target.InPlace }

func (o *output) failure(err error) error {
	if err == nil {
		return nil
	}
	return &OutputError{Name: o.Name, Err: err}
}

// Write stores bytes that have been through the codecs.
func (o *output) Write(p []byte) (int, error) {
	w := o.Writer
	if w == nil {
		w = o.stored
	}
	o.monitor.writing.Add(1)
	n, err := w.Write(p)
	o.monitor.writing.Add(-1)
	if o.hash != nil {
		o.hash.Write(p[:n])
	}
	o.size += int64(n)
	o.monitor.written.Add(int64(n))
	return n, err
}

func (o *output) writePart(p *part) error {
	o.records += p.values
	return o.failure(o.text.WriteBlock(&p.packed))
}

func (o *output) writeText(text []byte, records int) error {
	o.records += int64(records)
	_, err := o.text.Write(text)
	return o.failure(err)
}

// finish seals the output as a valid file of its format.
func (o *output) finish() error {
	if err := o.text.Finish(); err != nil || o.encrypter == nil {
		return err
	}
	return o.encrypter.Finish()
}

func (o *output) digest() string {
	if o.hash == nil {
		return ""
	}
	return hex.EncodeToString(o.hash.Sum(nil))
}

// eachOutput calls f for each output, up to the first error.
func (r *run) eachOutput(f func(*output) error) error {
	for _, o := range r.outputs {
		if err := f(o); err != nil {
			return o.failure(err)
		}
	}
	return nil
}

// flushLive lets whoever reads an output see all that it has been given.
func (r *run) flushLive() error {
	return r.eachOutput(func(o *output) error {
		if !o.live() {
			return nil
		}
		return o.text.Flush()
	})
}

// openOutputs locks every output and readies it for the first piece, or the next after a checkpoint.
func (r *run) openOutputs(ctx context.Context) error {
	if err := r.resolveOutputs(); err != nil {
		return err
	}
	err := r.eachOutput(func(o *output) (err error) {
		switch {
		case o.Writer != nil:
		case r.Resume:
			o.part, err = disk.Open(ctx, r.store.Disk(), o.Name)
			if err == nil {
				o.stored = o.part
			}
		default:
			o.stored, err = r.store.Create(ctx, o.Name)
		}
		return err
	})
	if err != nil {
		return err
	}
	states, err := r.recover()
	if err != nil {
		return err
	}
	for i, o := range r.outputs {
		var w io.Writer = o
		if len(r.Recipients) > 0 {
			o.encrypter, err = codec.Encrypt(o, r.Recipients)
			if err != nil {
				return o.failure(err)
			}
			w = o.encrypter
		}
		o.text = r.compression[i].NewWriter(w, states[i])
	}
	return nil
}

// resolveOutputs finds where the outputs lead and refuses what cannot work, before anything changes.
func (r *run) resolveOutputs() error {
	taken := map[string]bool{}
	for _, target := range r.targets {
		o := &output{Output: target, monitor: r.Monitor}
		r.outputs = append(r.outputs, o)
		if r.SHA256 {
			o.hash = sha256.New()
		}
		files, err := r.filesOf(o)
		if err != nil {
			return err
		}
		for _, file := range files {
			if taken[file] && file != os.DevNull {
				return usagef("two outputs would both write %s", file)
			}
			taken[file] = true
		}
	}
	return nil
}

// filesOf resolves o and returns the names of all that is written for it.
func (r *run) filesOf(o *output) (files []string, err error) {
	local := o.Writer == nil && store.KindOf(o.Name) == store.Local
	if local {
		o.target, err = disk.Resolve(o.Name)
		if err != nil {
			return nil, o.failure(err)
		}
	}
	if r.DigestFiles && !o.live() {
		o.digestName = o.Name + digestEnding
	}
	switch {
	case r.Resume && o.live():
		return nil, usagef("--resume needs outputs that are files, and %s is not; name one with -o", o.Name)
	case r.Resume && !local:
		return nil, usagef("--resume cannot continue an upload to %s; weir-cluster writes a large result there in parts, and can", o.Name)
	case o.Writer != nil:
		return nil, r.checkLoop(o)
	case o.target.InPlace:
		return []string{o.target.Path}, nil
	case !local && o.digestName != "":
		return []string{o.Name, o.digestName}, nil
	case !local:
		return []string{o.Name}, nil
	}
	if s := r.sourceAt(o.target.PartPath()); s != nil {
		return nil, usagef("%s cannot be an input: it is where %s is written first", s.label, o.Name)
	}
	if r.Rejects != nil && o.Name == r.Rejects.Output.Name {
		if s := r.sourceAt(o.target.Path); s != nil {
			return nil, usagef("%s cannot be an input: the rejects would replace it", s.label)
		}
	}
	files = []string{o.target.Path, o.target.PartPath()}
	if o.digestName != "" {
		digest, err := disk.Resolve(o.digestName)
		if err != nil {
			return nil, &OutputError{Name: o.digestName, Err: err}
		}
		files = append(files, digest.Path, digest.PartPath())
	}
	if r.Resume && o == r.outputs[0] {
		files = append(files, r.journalName(), r.journalName()+partEnding)
	}
	return files, nil
}

// checkLoop refuses a Writer that is also an input, as after `weir . * >> all`: the run would read
// its own output, for as long as the disk lasts.
func (r *run) checkLoop(o *output) error {
	w, ok := o.Writer.(*os.File)
	if !ok {
		return nil
	}
	if file, err := w.Stat(); err == nil && file.Mode().IsRegular() {
		if s := r.sourceOf(file); s != nil {
			return usagef("%s cannot be an input: it is where %s goes; to replace a file, use -o", s.label, o.Name)
		}
	}
	return nil
}

// sourceAt returns a source that is the local file at path, or nil.
func (r *run) sourceAt(path string) *source {
	file, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	return r.sourceOf(file)
}

func (r *run) sourceOf(file os.FileInfo) *source {
	for _, s := range r.sources {
		if input, err := s.stat(); err == nil && os.SameFile(input, file) {
			return s
		}
	}
	return nil
}
