package main

import (
	"os"
	"strings"
	"testing"
)

func TestReferenceIsCurrent(t *testing.T) {
	text, err := os.ReadFile("../../../docs/command.md")
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(text), "\r\n", "\n")
	if want, err := withTables(page); err != nil || page != want {
		t.Errorf("docs/command.md is out of date (%v): run go generate ./internal/job", err)
	}
}
