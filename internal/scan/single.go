package scan

// maxCopied bounds the texts that ScanSingle copies.
const maxCopied = 64 << 10

// blanks is longer than the matcher's margin by the 64 bytes that the marks may leave uncovered.
const (
	blanks64 = "                                                                "
	blanks   = blanks64 + blanks64 + blanks64 + blanks64
)

// ScanSingle is a shortcut for texts that come one by one and hold one record each. It reports
// whether text is one good record, and if so fills b with it. If not, Reset and Scan say why.
//
// The matcher needs a margin after a record, so b refers to a copy of text with blanks after it,
// which lasts until the next call.
func (s *Scanner) ScanSingle(b *Batch, text []byte) bool {
	if len(text) > maxCopied {
		return false
	}
	s.padded = append(append(s.padded[:0], text...), blanks...)
	s.Reset(s.padded)
	b.Text, b.Tape, b.Records = s.text, b.Tape[:0], b.Records[:0]
	if !s.skipBetween() || !s.predict(b, 1) && s.parseNext(b) != nil {
		return false
	}
	s.text = s.text[:len(text)]
	return !s.skipBetween()
}
