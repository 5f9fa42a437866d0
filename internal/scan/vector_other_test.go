//go:build !(amd64 || arm64) || purego

package scan

func eachPath(f func(name string)) { f("portable") }
