// Package prefault shortens the start of a command that imports it.
//
// The initialisers of weir's libraries fill over a mebibyte of new heap, and the kernel would be entered
// for each page of it. One request for all of those pages saves a tenth of an empty run (the benchmark's
// startup). Packages are initialised in the order of their paths as soon as their imports are, so this
// one imports as little as it can.
package prefault
