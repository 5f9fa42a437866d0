package sink

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"io/fs"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

// digestEnding is that of the file with the SHA-256 of an output.
const digestEnding = ".sha256"

// FileOptions describe a File. Name, Printer, Store and Monitor are required.
type FileOptions struct {
	// Name is a path or an s3:// name, published whole or not at all. With a Writer it is only a label.
	Name string
	// Writer, if set, is written in place of Name and is not closed. Nothing is held back while
	// input is idle, by compression either (age alone keeps its last 64 KiB), so a Writer that
	// buffers should flush after each Write.
	Writer io.Writer

	Printer     format.Printer
	Compression codec.Compression
	Recipients  []string // public keys; with any, the output is encrypted
	Hash        bool     // fill in Result.SHA256
	DigestFile  bool     // Hash, and publish NAME.sha256, unless the output is written in place
	Resume      bool     // the run keeps a journal
	Sync        bool     // a Writer that is a regular file is synced before each commit

	Store   *store.Store
	Monitor *progress.Monitor
}

// A File is the Destination for one file, object or writer. It takes text through compression, encryption
// and the hash to where it is stored. All periods of a run go into the same text, so a File is its own Txn.
type File struct {
	ctx     context.Context //nolint:containedctx // that of Recover governs all later calls
	options FileOptions
	target  disk.Target // of a local name
	paths   []string

	stored    store.Output // nil for a Writer
	part      *disk.Part   // stored, under Resume
	digest    store.Output // NAME.sha256, once the File is prepared
	anchored  bool         // the folder has been synced, so the part's name is durable
	published bool         // an earlier run has renamed the part, and this one completes its commit
	whole     bool         // no more text is due

	text      *codec.Writer
	encrypter *codec.Encrypter
	hash      hash.Hash
	result    Result
}

// NewFile finds where the output leads, and refuses what cannot work.
func NewFile(o FileOptions) (*File, error) {
	f := &File{options: o, result: Result{Name: o.Name}}
	local := o.Writer == nil && store.KindOf(o.Name) == store.Local
	if local {
		var err error
		f.target, err = disk.Resolve(o.Name)
		if err != nil {
			return nil, fault.Output(o.Name, err)
		}
	}
	switch {
	case o.Resume && f.live():
		return nil, fault.Usagef("%v needs outputs that are files, and %s is not; name one with %v", option.Resume, o.Name, option.Output)
	case o.Resume && !local:
		return nil, fault.Usagef("%v cannot continue an upload to %s; it can continue a dataset, whose name ends in a slash", option.Resume, o.Name)
	}
	if o.Hash || o.DigestFile {
		f.hash = sha256.New()
	}
	if o.DigestFile && !f.live() {
		f.result.DigestFile = o.Name + digestEnding
	}
	return f, f.findPaths(local)
}

func (f *File) findPaths(local bool) error {
	if f.options.Writer != nil {
		return nil
	}
	names := []string{f.options.Name}
	if f.result.DigestFile != "" {
		names = append(names, f.result.DigestFile)
	}
	if !local {
		f.paths = names
		return nil
	}
	for _, name := range names {
		target, err := disk.Resolve(name)
		if err != nil {
			return fault.Output(name, err)
		}
		f.paths = append(f.paths, target.Path)
		if !target.InPlace {
			f.paths = append(f.paths, target.PartPath())
		}
	}
	return nil
}

// live reports whether someone may be reading the output as it is written.
func (f *File) live() bool { return f.options.Writer != nil || f.target.InPlace }

// Paths returns all that the File writes, so that two outputs can be kept from sharing one.
func (f *File) Paths() []string { return f.paths }

// NewEncoder implements Encoding.
func (f *File) NewEncoder(context.Context) format.Encoder { return &f.options.Printer }

// NewPacker implements Encoding.
func (f *File) NewPacker(all Compressors) Packer {
	compressor := all.For(f.options.Compression)
	return func(c *Chunk) error {
		compressor.Compress(&c.Packed, c.Text)
		return nil
	}
}

// Costly implements Encoding.
func (f *File) Costly() bool { return f.options.Compression.Format.Ending() != "" }

// Recover implements Destination. Without Resume, it takes over the part that a dead run has left.
func (f *File) Recover(ctx context.Context) (_ progress.Position, err error) {
	f.ctx = ctx
	switch o := f.options; {
	case o.Resume:
		f.part, err = disk.Open(ctx, o.Store.Disk(), o.Name)
		if err == nil {
			f.stored = f.part
		}
	case o.Writer != nil:
	default:
		f.stored, err = o.Store.Create(ctx, o.Name)
	}
	return progress.Position{}, err
}

// Present implements Forgetful.
func (f *File) Present() bool {
	if f.live() {
		return true
	}
	_, err := f.options.Store.Stat(f.ctx, f.options.Name)
	return !errors.Is(err, fs.ErrNotExist)
}

// Begin implements Destination.
func (f *File) Begin() (Txn, error) {
	if f.text != nil {
		return f, nil
	}
	if f.part != nil && f.part.Size() > 0 {
		if err := f.part.Truncate(0); err != nil {
			return f, err
		}
	}
	return f, f.startText(codec.State{})
}

func (f *File) startText(from codec.State) (err error) {
	var w io.Writer = storedWriter{f}
	if len(f.options.Recipients) > 0 {
		f.encrypter, err = codec.Encrypt(w, f.options.Recipients)
		if err != nil {
			return err
		}
		w = f.encrypter
	}
	f.text = f.options.Compression.NewWriter(w, from)
	return nil
}

// A storedWriter takes the bytes of a File that have been through the codecs.
type storedWriter struct{ file *File }

func (s storedWriter) Write(p []byte) (int, error) {
	f, w := s.file, s.file.options.Writer
	if w == nil {
		w = f.stored
	}
	monitor := f.options.Monitor
	monitor.Writing.Enter()
	n, err := w.Write(p)
	monitor.Writing.Leave()
	if f.hash != nil {
		f.hash.Write(p[:n])
	}
	f.result.Size += int64(n)
	monitor.Written.Add(int64(n))
	return n, err
}

// Result implements Destination.
func (f *File) Result() Result {
	result := f.result
	if f.whole && f.hash != nil {
		result.SHA256 = hex.EncodeToString(f.hash.Sum(nil))
	}
	return result
}
