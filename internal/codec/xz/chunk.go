package xz

// LZMA2 divides a block into chunks. The first byte of each says what it holds, and what starts afresh with it.
const (
	endOfChunks      = 0x00
	plainNewWindow   = 0x01 // its text is stored as it is
	plain            = 0x02
	coded            = 0x80 // and all above; the low five bits are the highest of the text's size
	codedNewState    = 0xa0
	codedNewSettings = 0xc0
	codedNewWindow   = 0xe0

	maxChunkText   = 2 << 20
	maxChunkStored = 64 << 10
)

// A chunkDecoder decodes the chunks of one block after another. It takes each chunk in one go.
type chunkDecoder struct {
	window window
	model  model
	stored chunkBytes

	hasWindow, hasSettings bool // a chunk of the block has set them up
}

func (d *chunkDecoder) begin(windowSize int) { d.window.size, d.hasWindow = windowSize, false }

// decode reads the rest of the chunk that begins with control. Its text is valid until the next call,
// and with an error is what came before the fault.
func (d *chunkDecoder) decode(control byte, src *source) ([]byte, error) {
	w := &d.window
	if control == plainNewWindow || control >= codedNewWindow {
		w.empty()
		d.hasWindow, d.hasSettings = true, false
	}
	if !d.hasWindow || control > plain && control < coded {
		return nil, errCorrupt
	}
	if control < coded {
		size := src.size()
		start := w.reserve(size)
		w.pos += src.fill(w.text[start:][:size])
		return w.text[start:w.pos], nil
	}
	size, stored := int(control&0x1f)<<16+src.size(), src.size()
	if control >= codedNewSettings {
		d.hasSettings = d.model.configure(src.byte())
	}
	if !d.hasSettings {
		return nil, errCorrupt
	}
	if control >= codedNewState {
		d.model.reset()
	}
	start := w.reserve(size)
	ok := d.model.decode(w, start+size, &d.stored, src.fill(d.stored[:stored]))
	if !ok {
		return w.text[start:w.pos], errCorrupt
	}
	return w.text[start:w.pos], nil
}

// A window holds the text that a match can refer to. The text of a chunk lies in one piece, and one that
// would not fit at the end begins a new lap at the start. The buffer grows only as text arrives.
type window struct {
	text    []byte
	size    int  // how far back a match may reach
	pos     int  // where the next byte goes
	lapEnd  int  // where the lap before ended, which is past size; 0 in the first lap
	earlier uint // bytes in all the laps before, of which only the lowest bits matter
}

// wide is the size of the moves by which a match is copied. The last one may overshoot.
const wide = 16

func (w *window) empty() { w.pos, w.lapEnd, w.earlier = 0, 0, 0 }

// reserve makes room for the text of a chunk, and returns where that starts.
func (w *window) reserve(n int) int {
	needed, full := w.pos+n+wide, w.size+maxChunkText+2*wide
	if needed > len(w.text) && len(w.text) < full {
		larger := make([]byte, needed+min(needed, full-needed))
		copy(larger, w.text[:w.pos])
		w.text = larger
	}
	if needed > len(w.text) {
		w.pos, w.lapEnd, w.earlier = 0, w.pos, w.earlier+uint(w.pos)
	}
	return w.pos
}

// back returns the place of the byte that lies a distance before pos.
func (w *window) back(pos, distance int) int {
	if pos < distance {
		return pos - distance + w.lapEnd
	}
	return pos - distance
}

// repeat writes at pos the n bytes that begin a distance before it.
func (w *window) repeat(pos, distance, n int) {
	text, from := w.text, w.back(pos, distance)
	if distance < wide || from > pos && from+n > w.lapEnd {
		for end := pos + n; pos < end; pos++ {
			text[pos] = text[w.back(pos, distance)]
		}
		return
	}
	for i := 0; i < n; i += wide {
		moved := [wide]byte(text[from+i : from+i+wide])
		*(*[wide]byte)(text[pos+i : pos+i+wide]) = moved
	}
}
