//go:build !purego

package scan

func markNesting(text []byte, marks []nestingMarks) {
	if vectorBytes == 0 {
		markNestingPortable(text, marks)
	} else {
		nestingAVX2(text, &marks[0])
	}
}

// markSomeCells is MarkCells for as much of text as vectors can do, whose length it returns.
func markSomeCells(text []byte, separator byte, separators, specials []byte) int {
	size := len(text) &^ 31
	if vectorBytes == 0 || size == 0 {
		return 0
	}
	cellsAVX2(text[:size], separator, &separators[:size/8][0], &specials[:size/8][0])
	return size
}
