package jq

import "github.com/weir-streams/weir/internal/jq/reach"

// Needs returns the parts of its input, and of the records that it reads itself, that the program
// can look at.
func (p *Program) Needs() reach.Needs { return reach.Of(p.root, reach.All()) }
