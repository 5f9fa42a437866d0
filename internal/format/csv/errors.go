package csv

import (
	"errors"
	"fmt"
)

// What can be wrong with a row.
var (
	ErrUnclosedQuote  = errors.New("a quote opens here and is never closed")
	ErrTextAfterQuote = errors.New(`a quoted cell goes on after its closing quote; a quote inside one is written ""`)
	ErrNotUTF8        = errors.New("the row is not valid UTF-8")
	ErrTooLarge       = errors.New("the row is too large")
)

func (f flaw) err() error {
	if f == unclosedQuote {
		return ErrUnclosedQuote
	}
	return ErrTextAfterQuote
}

func widthError(cells, columns int, named bool) error {
	model, noun := "first row", "cells"
	if named {
		model = "header"
	}
	if cells == 1 {
		noun = "cell"
	}
	return fmt.Errorf("the row has %d %s, and the %s has %d", cells, noun, model, columns)
}
