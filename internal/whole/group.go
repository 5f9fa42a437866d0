package whole

// A group is the one that the present element belongs to, among those of a scope.
type group struct {
	hash  *hashTable
	entry entry
	key   []byte // its own, after those of the groups around it

	found   int      // how many elements have been looked up in hash
	passing int      // for how many more Parts each element becomes a row at once
	single  [][]byte // meanwhile, the states of that one element
}

// review is called as a Part is taken. If its keys were nearly all different, the hash table cost more
// than it saved, and the next Parts do without.
func (g *group) review() {
	const enough, parts = 16, 31
	switch {
	case g.passing > 0:
		g.passing--
	case g.found >= enough && 4*g.hash.count > 3*g.found:
		g.passing = parts
	}
	g.found = 0
}

func (x *Extractor) newGroup(grouping *use) *group {
	g := &group{hash: newHashTable(grouping.group, false), single: make([][]byte, len(grouping.group.reducers))}
	x.groups[grouping.table] = g
	return g
}

// state and setState are those of a hashTable, for the present group.
func (g *group) state(slot int) []byte {
	if g.passing > 0 {
		return g.single[slot]
	}
	return g.hash.state(g.entry, slot)
}

func (g *group) setState(slot int, state []byte) {
	if g.passing > 0 {
		g.single[slot] = state
		return
	}
	g.hash.setState(g.entry, slot, state)
}
