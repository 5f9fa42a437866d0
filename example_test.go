package weir_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/weir-streams/weir"
)

func ExampleRun() {
	result, err := weir.Run(context.Background(), weir.Job{
		Program: "select(.ms > $limit)",
		Vars:    map[string]any{"limit": 100},
		Stdin:   strings.NewReader(`{"path":"/","ms":12} {"path":"/search","ms":340}`),
		Stdout:  os.Stdout,
		To:      "csv",
	})
	fmt.Println(result.Records, "read;", err)
	// Output:
	// path,ms
	// /search,340
	// 2 read; <nil>
}

func ExampleError() {
	_, err := weir.Run(context.Background(), weir.Job{
		Program: ".ms / 1000",
		Stdin:   strings.NewReader("{\"ms\":500}\n{\"ms\":\"slow\"}\n"),
		Stdout:  os.Stdout,
	})
	if e, ok := errors.AsType[*weir.Error](err); ok && e.Kind == weir.KindData {
		fmt.Printf("line %d: %s\n", e.Line, e.Record)
	}
	// Output:
	// 0.5
	// line 2: {"ms":"slow"}
}
