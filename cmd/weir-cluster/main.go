// Weir-cluster runs a weir job on many machines, through Temporal. Run "weir-cluster --help".
package main

import (
	"os"

	"github.com/weir-streams/weir/internal/cluster/command"
	_ "github.com/weir-streams/weir/s3"
)

func main() { os.Exit(command.Cluster().Main(os.Args[1:])) }
