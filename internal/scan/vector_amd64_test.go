//go:build !purego

package scan

// eachPath runs f with every set of kernels that this processor has.
func eachPath(f func(name string)) {
	widest := vectorBytes
	defer func() { vectorBytes = widest }()
	for vectorBytes = 0; vectorBytes <= widest; vectorBytes += 32 {
		f([]string{"portable", "avx2", "avx512"}[vectorBytes/32])
	}
}
