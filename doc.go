// Package weir runs a jq program over records of any number, on every core and in bounded memory, and
// publishes the results only when they are whole. It is all that the weir command does, as one call:
//
//	result, err := weir.Run(ctx, weir.Job{
//		Program: "select(.ok)",
//		Inputs:  []string{"in.ndjson"},
//		Output:  "out.ndjson.gz",
//	})
//
// A name is a path, or for an input an http(s):// URL, a folder or a glob. An s3:// name works in a
// program that imports the store:
//
//	import _ "github.com/weir-streams/weir/s3"
//
// Run never touches the process's standard streams, and a jq program sees neither the environment nor
// modules unless its [Job] opens them.
//
// To apply a program to single records, use package [github.com/weir-streams/weir/jq]. To build a
// pipeline of your own, use package [github.com/weir-streams/weir/stream].
package weir
