//go:build !purego

package scan

// eachPath runs f without NEON, and with it.
func eachPath(f func(name string)) {
	defer func() { vectorBytes = 16 }()
	for _, vectorBytes = range []int{0, 16} {
		f([]string{"portable", "neon"}[vectorBytes/16])
	}
}
