package jq_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/weir-streams/weir/jq"
	"github.com/weir-streams/weir/stream"
)

func printResult(result []byte) error {
	_, err := fmt.Printf("%s\n", result)
	return err
}

func Example() {
	program, err := jq.Compile(`.items[] | select(.price > $limit) | {name}`, jq.Options{Vars: map[string]any{"limit": 10}})
	if err != nil {
		log.Fatal(err)
	}
	order := []byte(`{"items":[{"name":"rope","price":12},{"name":"hook","price":3},{"name":"net","price":40}]}`)
	if err := program.Apply(context.Background(), order, printResult); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"name":"rope"}
	// {"name":"net"}
}

// A program that a user wrote sees no secret, and stops at its deadline.
func ExampleProgram_Apply() {
	program, err := jq.Compile(`$ENV, last(repeat(1))`, jq.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err = program.Apply(ctx, []byte(`null`), func(result []byte) error {
		cancel() // the example need not wait for the minute
		return printResult(result)
	})
	fmt.Println(err)
	// Output:
	// {}
	// context canceled
}

func ExampleProgram_Transform() {
	program, err := jq.Compile(`{sensor, fahrenheit: (.celsius * 9 / 5 + 32)}`, jq.Options{})
	if err != nil {
		log.Fatal(err)
	}
	in := strings.NewReader(`{"sensor":"roof","celsius":20}
{"sensor":"dock","celsius":-40}
{"sensor":"line"}
`)
	_, err = stream.Copy(context.Background(), os.Stdout, program.Transform(stream.FromReader(in)))
	fmt.Println(err)
	// Output:
	// {"sensor":"roof","fahrenheit":68}
	// {"sensor":"dock","fahrenheit":-40}
	// line 3: null (null) and number (9) cannot be multiplied
}

func ExampleCompileError() {
	_, err := jq.Compile(".items\n| count", jq.Options{})
	if bad, ok := errors.AsType[*jq.CompileError](err); ok {
		fmt.Println(bad.Line, bad.Column, bad.Message)
	}
	// Output: 2 3 count/0 is not defined
}

func ExampleError() {
	program, err := jq.Compile(`.id // error({missing: "id"})`, jq.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = program.Apply(context.Background(), []byte(`{}`), printResult)
	if raised, ok := errors.AsType[*jq.Error](err); ok {
		fmt.Printf("%s\n", raised.Value)
	}
	// Output: {"missing":"id"}
}
