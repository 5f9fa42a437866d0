package cli

import (
	"context"
	"net"

	"github.com/weir-streams/weir/internal/demo"
	"github.com/weir-streams/weir/internal/flags"
)

func demoCommand() Command {
	return Command{
		Name:    "demo",
		Summary: "show streams and backpressure in a browser",
		About: `Serves one page, which needs no network: a race between a river and a checkpoint, a
			stepper through a Readable's queue, and a live dam on a loopback socket. All of it runs on
			the stream package that weir itself uses.`,
		New: func() Runner { return &tour{address: defaultAddress, chunk: demo.DefaultChunk, mark: demo.DefaultMark} },
		Examples: []Example{
			{"Serve the page at http://127.0.0.1:3000", "weir demo"},
			{"Print the stepper's traces, with a smaller chunk", "weir demo --trace --chunk 4096"},
		},
	}
}

type tour struct {
	address     string
	trace       bool
	chunk, mark int
}

func (t *tour) Flags() []flags.Group {
	return []flags.Group{{Title: "Demo", Flags: []flags.Flag{
		listenFlag(&t.address),
		{Name: "trace", Help: "print the stepper's traces as tables, and serve nothing", Set: flags.Switch(&t.trace)},
		{Name: "chunk", Values: "N", Help: "with --trace, the bytes in a chunk (default 8192)", Set: flags.Number(&t.chunk, 1, demo.MaxSize)},
		{Name: "mark", Values: "N", Help: "with --trace, the queue's mark in bytes (default 16384)", Set: flags.Number(&t.mark, 0, demo.MaxSize)},
	}}}
}

func (t *tour) Run(ctx context.Context, env *Env, operands []string) error {
	switch {
	case len(operands) > 0:
		return flags.Usagef("demo takes no operands, and %q is one", operands[0])
	case t.trace:
		return demo.PrintTraces(env.Stdout, t.chunk, t.mark)
	case t.chunk != demo.DefaultChunk || t.mark != demo.DefaultMark:
		return flags.Usagef("--chunk and --mark need --trace; the page has its own controls")
	}
	l, err := listen(t.address, func(*net.TCPAddr) error { return nil })
	if err != nil {
		return err
	}
	env.Notef("open http://%s in a browser; Ctrl-C stops the demo", l.Addr())
	return demo.Serve(ctx, l)
}
