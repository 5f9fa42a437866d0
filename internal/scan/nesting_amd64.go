//go:build !purego

package scan

func markNesting(text []byte, marks []nestingMarks) {
	if vectorBytes == 0 {
		markNestingPortable(text, marks)
	} else {
		nestingAVX2(text, &marks[0])
	}
}
