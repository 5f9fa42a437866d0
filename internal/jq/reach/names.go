package reach

import (
	"maps"
	"slices"
)

// Names returns, in order, the members of an object of which s needs something. It reports false if s
// may need members of any name.
func (s *Set) Names() ([]string, bool) {
	if s == nil {
		return nil, true
	}
	return slices.Sorted(maps.Keys(s.fields)), !s.all && s.members == nil
}
