package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math/bits"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"
)

// The parts of a frame that are written here (RFC 8878, 3.1.1).
const (
	zstdMagic       = "\x28\xb5\x2f\xfd"
	hasChecksum     = 1 << 2 // in the frame's descriptor
	hasContentSize  = 2 << 6 // the same, for a size of four bytes
	blockHeaderSize = 3
	lastBlockBit    = 1
	runBlock        = 1 // the type of block that stores one byte, whatever its size
	emptyLastBlock  = "\x01\x00\x00"
)

// maxSizedFrame is the most text in a frame that states its size, which some
// one-call decoders need. The blocks are held back until then, or until a flush.
const maxSizedFrame = 1 << 20

func zstdWindow(level int) int {
	if level == 1 {
		return 256 << 10 // a busy server keeps an encoder for each client
	}
	return 1 << 20
}

func newZstdEncoder(level int) *zstd.Encoder {
	// The library's level above this one relies on the repeat offsets that a frame starts with, so
	// its blocks cannot be joined; see zstdJoiner.
	const highest = zstd.SpeedBestCompression
	e, err := zstd.NewWriter(nil,
		zstd.WithEncoderLevel(min(zstd.EncoderLevelFromZstd(cmp.Or(level, 3)), highest)),
		zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(zstdWindow(level)),
		zstd.WithLowerEncoderMem(true),
		zstd.WithEncoderCRC(false)) // the joiner sums all of a frame
	if err != nil {
		panic(err) // every level is valid, and the rest is constant
	}
	return e
}

// A zstdJoiner writes one frame, or one for each checkpoint. Some readers stop,
// silently, after the first.
//
// It takes the blocks out of the frames that encoders make. Those can follow any
// other block, since at the levels in use they never rely on the repeat offsets that
// they start with. TestZstdIsOneFrameWhateverThePieces holds each release of the library to that.
type zstdJoiner struct {
	w       io.Writer
	level   int
	started bool // the output has a frame, or the start of one

	// The frame that is being written.
	size       int64 // of its text
	sum        *xxhash.Digest
	headerSent bool
	blocks     []byte // not yet sent

	// Small pieces are compressed here, each with those before it.
	encoder     *zstd.Encoder
	encoding    bool // it has text since its last Reset
	encoded     bytes.Buffer
	headerTaken bool // from encoded
}

func (z *zstdJoiner) write(text []byte) error {
	for len(text) > 0 {
		n := min(len(text), maxHeld) // this bounds z.encoded
		if err := z.leaveSeam(n); err != nil {
			return err
		}
		z.startEncoding()
		if _, err := z.encoder.Write(text[:n]); err != nil {
			return err
		}
		if err := z.takeEncoded(); err != nil {
			return err
		}
		if err := z.added(text[:n]); err != nil {
			return err
		}
		text = text[n:]
	}
	return nil
}

func (z *zstdJoiner) startEncoding() {
	if z.encoding {
		return
	}
	if z.encoder == nil {
		z.encoder = newZstdEncoder(z.level)
	}
	z.encoder.Reset(&z.encoded)
	z.encoding, z.headerTaken = true, false
}

func (z *zstdJoiner) join(b *Block) error {
	if err := cmp.Or(z.stopEncoding(), z.leaveSeam(len(b.text))); err != nil {
		return err
	}
	blocks, err := afterFrameHeader(b.packed)
	if err != nil {
		return err
	}
	z.addBlocks(blocks)
	return z.added(b.text)
}

// added counts text into the frame.
func (z *zstdJoiner) added(text []byte) error {
	if z.sum == nil {
		z.sum = xxhash.New()
	}
	_, _ = z.sum.Write(text) // a hash cannot fail
	z.size += int64(len(text))
	if z.size <= maxSizedFrame && !z.headerSent {
		return nil
	}
	return z.send(false)
}

// takeEncoded moves the encoder's output, which ends with a whole block, to z.blocks.
func (z *zstdJoiner) takeEncoded() (err error) {
	blocks := z.encoded.Next(z.encoded.Len())
	if len(blocks) > 0 && !z.headerTaken {
		z.headerTaken = true
		blocks, err = afterFrameHeader(blocks)
	}
	z.addBlocks(blocks)
	return err
}

func afterFrameHeader(frame []byte) ([]byte, error) {
	var header zstd.Header
	return header.DecodeAndStrip(frame)
}

// addBlocks copies whole blocks, none of them marked as the last.
func (z *zstdJoiner) addBlocks(blocks []byte) {
	for len(blocks) > 0 {
		end, _ := blockSize(blocks)
		if end > blockHeaderSize {
			z.blocks = append(append(z.blocks, blocks[0]&^lastBlockBit), blocks[1:end]...)
		}
		blocks = blocks[end:]
	}
}

// blockSize returns the stored size of the block that blocks begins with, its header included.
func blockSize(blocks []byte) (size int, last bool) {
	header := int(blocks[0]) | int(blocks[1])<<8 | int(blocks[2])<<16
	size = header >> 3
	if header>>1&3 == runBlock {
		size = 1
	}
	return blockHeaderSize + size, header&lastBlockBit != 0
}

// leaveSeam marks one before n more bytes of text, if it is due.
func (z *zstdJoiner) leaveSeam(n int) error {
	if !seamDue(z.size, n) {
		return nil
	}
	err := z.stopEncoding()
	z.blocks = append(z.blocks, zstdSeam...)
	return err
}

func (z *zstdJoiner) stopEncoding() error {
	if !z.encoding {
		return nil
	}
	z.encoding = false
	if err := z.encoder.Close(); err != nil {
		return err
	}
	return z.takeEncoded()
}

// send writes z.blocks. If they are the rest of the frame, its size is known.
func (z *zstdJoiner) send(ending bool) error {
	if len(z.blocks) == 0 {
		return nil
	}
	out := z.blocks
	if !z.headerSent {
		out = append(z.frameHeader(ending), out...)
	}
	z.blocks, z.headerSent, z.started = z.blocks[:0], true, true
	_, err := z.w.Write(out)
	return err
}

func (z *zstdJoiner) frameHeader(sized bool) []byte {
	header := unsizedHeader(z.level)
	if !sized {
		return header
	}
	header[len(zstdMagic)] |= hasContentSize
	return binary.LittleEndian.AppendUint32(header, uint32(z.size))
}

func unsizedHeader(level int) []byte {
	window := byte(bits.TrailingZeros(uint(zstdWindow(level)))-10) << 3
	return append([]byte(zstdMagic), hasChecksum, window)
}

func (z *zstdJoiner) flush() error {
	if z.encoding {
		if err := z.encoder.Flush(); err != nil {
			return err
		}
		if err := z.takeEncoded(); err != nil {
			return err
		}
	}
	return z.send(false)
}

func (z *zstdJoiner) endFrame() error {
	if err := z.stopEncoding(); err != nil {
		return err
	}
	sum := cmp.Or(z.sum, xxhash.New()).Sum64()
	z.blocks = binary.LittleEndian.AppendUint32(append(z.blocks, emptyLastBlock...), uint32(sum))
	err := z.send(true)
	z.size, z.sum, z.headerSent = 0, nil, false
	return err
}

func (z *zstdJoiner) checkpoint() (s State, err error) {
	if z.size > 0 {
		err = z.endFrame()
	}
	return State{Started: z.started}, err
}

func (z *zstdJoiner) pause() (State, error) {
	if err := z.flush(); err != nil || z.size == 0 {
		return State{Started: z.started}, err
	}
	sum, err := z.sum.MarshalBinary()
	return State{Started: true, Frame: hex.EncodeToString(sum)}, err
}

// reset makes z continue another output.
func (z *zstdJoiner) reset(w io.Writer, from State) error {
	z.w, z.started = w, from.Started
	z.size, z.sum, z.headerSent, z.blocks = 0, nil, false, z.blocks[:0]
	z.encoding = false
	z.encoded.Reset()
	if from.Frame == "" {
		return nil
	}
	// Once the header is sent, all that matters of the size is that it is not 0.
	z.size, z.sum, z.headerSent = 1, xxhash.New(), true
	sum, err := hex.DecodeString(from.Frame)
	if err != nil {
		return err
	}
	return z.sum.UnmarshalBinary(sum)
}

func (z *zstdJoiner) finish() error {
	if z.size == 0 && z.started {
		return nil
	}
	return z.endFrame() // an empty file is not valid zstd; an empty frame is
}
