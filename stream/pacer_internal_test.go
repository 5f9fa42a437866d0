package stream

import (
	"testing"
	"testing/synctest"
	"time"
)

// A timer on the synctest clock is never late, so this starts from what a late one leaves.
func TestPacerCatchesUpUnlessItWasIdle(t *testing.T) {
	for pause, want := range map[time.Duration]int{0: 11, 5 * time.Millisecond: 11, time.Second: 1} {
		synctest.Test(t, func(t *testing.T) {
			p := NewPacer(1000, time.Second)
			p.debt = -float64(10 * time.Millisecond)
			time.Sleep(pause)
			passed := 0
			for p.Try(1) {
				passed++
			}
			if passed != want {
				t.Errorf("after a pause of %v, %d passed at once, want %d", pause, passed, want)
			}
		})
	}
}
