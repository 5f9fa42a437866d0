package main

import (
	"testing"
	"time"
)

// TestCrowd is a short load run, with every mix of client, route and coding.
func TestCrowd(t *testing.T) {
	l := &lab{out: t.Output(), dir: t.TempDir()}
	var err error
	l.weir, err = l.build(t.Context(), "weir")
	if err != nil {
		t.Fatal(err)
	}
	if err := l.crowd(t.Context(), load{clients: 48, mb: 1, pause: 5 * time.Millisecond}); err != nil {
		t.Fatal(err)
	}
}
