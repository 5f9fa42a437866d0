//go:build !amd64 || purego

package scan

func markNesting(text []byte, marks []nestingMarks) { markNestingPortable(text, marks) }

func markSomeCells([]byte, byte, []byte, []byte) int { return 0 }
