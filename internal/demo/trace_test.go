package demo

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/stream"
)

// everyTrace calls check for each consumer, at every size in the page's menus and at the edges of
// what --trace accepts.
func everyTrace(check func(name string, chunk int, tr trace)) {
	for _, chunk := range []int{1, 1000, 2 << 10, 4 << 10, 8 << 10, 12 << 10, 16 << 10, 32 << 10, MaxSize} {
		for _, mark := range []int{0, 1, 8 << 10, 16 << 10, 32 << 10, 64 << 10, MaxSize} {
			for _, tr := range record(chunk, mark) {
				check(fmt.Sprintf("%s, chunk %d, mark %d", tr.Consumer, chunk, mark), chunk, tr)
			}
		}
	}
}

func TestTracesAreOrderedAndBounded(t *testing.T) {
	everyTrace(func(name string, chunk int, tr trace) {
		for _, s := range tr.Steps {
			all := slices.Concat(s.Consumed, s.Queue)
			ordered := slices.Equal(all, []int{1, 2, 3, 4, 5, 6, 7, 8}[:len(all)])
			bounded := s.State.Length == chunk*len(s.Queue) && s.State.Length <= s.State.HighWaterMark+chunk
			heeded := !strings.HasPrefix(s.Call, "Push") || (s.Result == "true") == (s.Socket == socketRead)
			if !ordered || !bounded || !heeded {
				t.Fatalf("%s: %+v", name, s)
			}
		}
		last := tr.Steps[len(tr.Steps)-1]
		finished := len(last.Consumed) == chunks && last.State.EndEmitted
		if finished == (tr.Consumer == "No consumer") {
			t.Errorf("%s ends with %+v", name, last)
		}
	})
}

// truths maps each sentence that the stepper knows, with the numbers that it would need at step s,
// to whether it is true there.
func truths(chunk int, before, s step) map[string]bool {
	now := s.State
	length, mark := size(now.Length), size(now.HighWaterMark)
	pushed := len(s.Consumed) + len(s.Queue)
	taken := len(s.Consumed)
	took := taken == len(before.Consumed)+1
	empty, under := now.Items == 0, now.Length < now.HighWaterMark
	joined := now.Items == before.State.Items+1
	calledFill := now.Reading && !before.State.Reading
	f := fmt.Sprintf
	return map[string]bool{
		f("8 chunks of %s wait in the socket", size(chunk)): pushed == 0,
		f("The queue is empty, and its mark is %s", mark):   empty,

		f("Chunk %d joins the queue", pushed):                                          joined,
		f("%s is under the mark, so Push says true and the producer reads on", length): under && s.Result == "true" && s.Socket == socketRead,
		f("%s is exactly the mark", length):                                            now.Length == now.HighWaterMark,
		f("%s is over the mark of %s", length, mark):                                   now.Length > now.HighWaterMark,
		"Push says false, and the producer stops reading the socket":                   s.Result == "false" && s.Socket == socketStopped,

		"The socket has no more":                                                    pushed == chunks && s.Socket == socketClosed && now.Ended,
		"Nothing is queued, so the stream is over":                                  empty && now.EndEmitted,
		"Nothing is queued, so the consumer will hear of the end when it next asks": empty && !now.EndEmitted,
		"The end waits its turn behind what is queued":                              !empty && !now.EndEmitted,

		"Everything fitted under the mark":                                                 now.Items == chunks && under,
		"It stays queued, and the stream is not over until someone takes it":               !empty && !now.Destroyed,
		f("Nobody takes a chunk, so Fill is not called and the queue stays at %s", length): taken == 0 && !now.Reading && now == before.State,
		"Whatever else the sender has is for TCP to hold back":                             s.Socket == socketStopped,

		"A listener is attached, so the stream flows: a chunk will not wait in the queue": now.Flow == stream.Flowing,
		f("The listener gets chunk %d inside Push", taken):                                took && now.Flow == stream.Flowing,
		"The queue stays empty, so Push says true: only Pause could slow this sender":     empty && s.Result == "true",

		f("The loop takes chunk %d", taken): took && s.Call == "next",
		f("Read takes chunk %d", taken):     took && s.Result == f("chunk %d", taken),
		f("That leaves %s, under the mark, so Fill is called and the socket is read again", length):    under && calledFill && before.Socket == socketStopped && s.Socket == socketRead,
		"The queue is empty, but a mark of 0 leaves no room to read ahead, so the socket stays unread": empty && now.HighWaterMark == 0 && s.Socket == socketStopped,
		"The producer has ended, so there is nobody to ask for more":                                   now.Ended && !now.Reading,
		"That was the last, so the stream is over":                                                     taken == chunks && now.EndEmitted,
		"Nothing was lost, and nothing was out of order":                                               taken == chunks && slices.IsSorted(s.Consumed),

		"The loop waits for a chunk":                                             empty && !now.Ended,
		"The queue is empty, and Read never waits":                               empty && s.Result == "ErrNotYet",
		"Asking an empty queue calls Fill":                                       empty && calledFill,
		"Fill was called earlier, and the producer has yet to answer":            before.State.Reading && now.Reading,
		"The channel will close when Read has something to return":               empty && !now.Ended,
		"The consumer waits on it, and the producer has its turn":                s.Socket == socketRead,
		"The channel has closed, so the consumer wakes and reads again":          !empty || now.Ended,
		"The queue is empty and the producer has ended, so the loop is over":     empty && now.EndEmitted,
		"The queue is empty and the producer has ended, so Read reports the end": empty && now.EndEmitted && s.Result == "EOF",
	}
}

// A sentence that truths does not know fails too, so a new one must come with its condition.
func TestNarrationFitsTheState(t *testing.T) {
	numbers := regexp.MustCompile(`\d+( KiB| B)?`)
	said := map[string]bool{}
	everyTrace(func(name string, chunk int, tr trace) {
		var before step
		for _, s := range tr.Steps {
			fits := truths(chunk, before, s)
			for sentence := range strings.SplitSeq(strings.TrimSuffix(s.Why, "."), ". ") {
				if !fits[sentence] {
					t.Fatalf("%s: %q does not fit %+v", name, sentence, s)
				}
				said[numbers.ReplaceAllString(sentence, "N")] = true
			}
			before = s
		}
	})
	for sentence := range truths(1, step{}, step{}) {
		if !said[numbers.ReplaceAllString(sentence, "N")] {
			t.Errorf("no trace says %q", sentence)
		}
	}
}
