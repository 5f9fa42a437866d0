//go:build !purego

package scan

import "unsafe"

// Prefetch is a hint that the records after i will be wanted. It is for a goroutine that reads
// a batch which was scanned on another core, and would otherwise wait for each record.
func (b *Batch) Prefetch(i int) {
	const most = 2048
	e := &b.Tape[b.Records[i].Root]
	prefetch((*byte)(unsafe.Pointer(e)), min(int(e.Span)*int(unsafe.Sizeof(*e)), most))
	prefetch((*byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b.Text)), e.Start)), min(int(e.End-e.Start), most))
}
