//go:build !amd64 || purego

package scan

// Prefetch is a hint that the records after i will be wanted. Here it does nothing.
func (b *Batch) Prefetch(int) {}
