// Package output names the outputs of a run for the command.
package output

import "github.com/weir-streams/weir/internal/sink"

// A Sink is one output.
type Sink = sink.Sink
