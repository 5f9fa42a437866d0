package main

import (
	"go/parser"
	"go/token"
	"testing"
)

func TestHiddenWork(t *testing.T) {
	for statement, want := range map[string]int{
		"if ok {}":                                0,
		"if err := f(); err != nil {}":            0,
		"if v, ok := m[k]; ok {}":                 0,
		"switch n := f(); { case n > 0: }":        0,
		"switch n := f(); n {}":                   0,
		"if n++; n > 0 {}":                        1,
		"if f(); ok {}":                           1,
		"if err = f(); err != nil {}":             1,
		"if n := f(); ok {}":                      1,
		"if ok {} else if a.n, b = 1, 2; a.ok {}": 1,
		"switch n := f(); { case ok: }":           1,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func _() { "+statement+" }", 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(hiddenWork(file)); got != want {
			t.Errorf("%s: %d findings, want %d", statement, got, want)
		}
	}
}
