package jq

import "github.com/weir-streams/weir/internal/jq/comparison"

// Comparisons returns where the program compares a field of the records with a constant.
func (p *Program) Comparisons(given comparison.Input) []comparison.Comparison {
	return comparison.Of(p.root, given)
}
