// Weir runs a jq program over streams of JSON records. Run "weir --help" for its flags.
package main

import (
	"os"

	"github.com/weir-streams/weir/internal/cli"
	_ "github.com/weir-streams/weir/internal/prefault"
	_ "github.com/weir-streams/weir/s3"
)

func main() { os.Exit(cli.Weir().Main(os.Args[1:])) }
