// Package job wires the stages of a run together and keeps its journal. The command, the server and
// the cluster's workers all describe their work as a [Definition], [Compile] it and call [Job.Run].
package job
