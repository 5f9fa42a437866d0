package demo

import (
	"fmt"

	"github.com/weir-streams/weir/stream"
)

// The sentences of the stepper that depend on the state. Each function is given the state after
// the call that it explains.

func explainPush(chunk int, more bool, s stream.State) string {
	const stops = "Push says false, and the producer stops reading the socket."
	switch {
	case s.Items == 0:
		return fmt.Sprintf("The listener gets chunk %d inside Push. The queue stays empty, so Push says true: only Pause could slow this sender.", chunk)
	case more:
		return fmt.Sprintf("Chunk %d joins the queue. %s is under the mark, so Push says true and the producer reads on.", chunk, size(s.Length))
	case s.Length == s.HighWaterMark:
		return fmt.Sprintf("Chunk %d joins the queue. %s is exactly the mark. %s", chunk, size(s.Length), stops)
	default:
		return fmt.Sprintf("Chunk %d joins the queue. %s is over the mark of %s. %s", chunk, size(s.Length), size(s.HighWaterMark), stops)
	}
}

func explainEnd(s stream.State) string {
	switch {
	case s.EndEmitted:
		return "The socket has no more. Nothing is queued, so the stream is over."
	case s.Items == 0:
		return "The socket has no more. Nothing is queued, so the consumer will hear of the end when it next asks."
	default:
		return "The socket has no more. The end waits its turn behind what is queued."
	}
}

// explainTake says what came of taking a chunk from the queue.
func explainTake(calledFill bool, s stream.State) string {
	switch {
	case s.EndEmitted:
		return "That was the last, so the stream is over. Nothing was lost, and nothing was out of order."
	case s.Ended:
		return "The producer has ended, so there is nobody to ask for more."
	case calledFill:
		return fmt.Sprintf("That leaves %s, under the mark, so Fill is called and the socket is read again.", size(s.Length))
	case s.Reading:
		return explainAsking(false)
	default:
		return "The queue is empty, but a mark of 0 leaves no room to read ahead, so the socket stays unread."
	}
}

// explainAsking says how the producer knows that more is wanted.
func explainAsking(calledFill bool) string {
	if calledFill {
		return "Asking an empty queue calls Fill."
	}
	return "Fill was called earlier, and the producer has yet to answer."
}

// explainNeglect says how things stay when nobody consumes.
func explainNeglect(s stream.State) string {
	if s.Ended {
		return "Everything fitted under the mark. It stays queued, and the stream is not over until someone takes it."
	}
	return fmt.Sprintf("Nobody takes a chunk, so Fill is not called and the queue stays at %s. Whatever else the sender has is for TCP to hold back.", size(s.Length))
}

func size(n int) string {
	if n > 0 && n%1024 == 0 {
		return fmt.Sprintf("%d KiB", n/1024)
	}
	return fmt.Sprintf("%d B", n)
}
