// Audit prints the readings on standard input that are below freezing. In the same pass a
// branch publishes a copy of every reading; if either side fails, there is no copy.
//
//	go run ./examples/audit audit.ndjson < examples/readings.ndjson
package main

import (
	"context"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/publish"
	"github.com/weir-streams/weir/stream"
)

type reading struct {
	Sensor  string  `json:"sensor"`
	Celsius float64 `json:"temperatureC"`
}

func run(ctx context.Context, in io.Reader, out io.Writer, auditName string) error {
	audit, err := publish.Create(auditName)
	if err != nil {
		return err
	}
	defer audit.Abort()
	input := stream.Tee(stream.FromReader(in), func(ctx context.Context, s stream.Stream[[]byte]) error {
		_, err := stream.Copy(ctx, audit, s)
		return err
	})
	readings := ndjson.Decode[reading](input, ndjson.Options{})
	frost := stream.Filter(readings, func(r reading) bool { return r.Celsius < 0 })
	if _, err := stream.Copy(ctx, out, ndjson.Encode(frost)); err != nil {
		return err
	}
	// Here and not in the branch, which ends before the last reading has been checked.
	return audit.Commit()
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: audit COPY < READINGS")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdin, os.Stdout, os.Args[1])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
