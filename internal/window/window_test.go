package window

import (
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/jq/value"
)

func TestTimeOf(t *testing.T) {
	const refused = Never
	for text, want := range map[string]int64{
		`0.3`: 3e8, `-1.5`: -15e8, `1767225600.000001`: 1767225600_000001000, `1767225600000`: refused, `1e999`: refused,
		`"1970-01-01T01:00:01.000000001+01:00"`: 1e9 + 1, `"1970-01-01 00:00:01z"`: 1e9,
		`"1970-01-01T00:00:01"`: refused, `"9999-01-01T00:00:00Z"`: refused, `"1"`: refused, `null`: refused, `[0]`: refused,
	} {
		v, _ := value.Parse([]byte(text))
		got, err := timeOf(new(value.Arena), v)
		if (err != nil) != (want == refused) || err == nil && got != want {
			t.Errorf("%s: got %d and %v", text, got, err)
		}
	}
}

func TestWindowsBefore1970AreAlignedToo(t *testing.T) {
	if got := string(value.AppendJSON(nil, Of(-1, time.Minute).Value())); got != `{"start":"1969-12-31T23:59:00Z","end":"1970-01-01T00:00:00Z"}` {
		t.Error(got)
	}
}

func TestAMarkMovesWithTheInputsOrTheClockButNeverAheadOfIt(t *testing.T) {
	m, now := NewMark(), time.Unix(1000, 0)
	want := func(closed int64) {
		t.Helper()
		m.Close(time.Minute, 30*time.Second, now)
		if m.Closed != closed {
			t.Fatalf("closed is %d, want %d", m.Closed, closed)
		}
	}
	m.Rest(now)
	want(Never)
	m.Reach(89e9, now)
	want(0)
	now = now.Add(time.Second)
	m.Rest(now)
	want(60e9)
	now = now.Add(time.Minute)
	m.Reach(Never, now) // a file has unread data
	want(60e9)
	m.Reach(1e18, now)
	want(1020e9)
}
