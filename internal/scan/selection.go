package scan

// A Selection is the parts of a value that a reader can look at. The matcher checks the others
// like any text, but leaves them off the tape. The parser does not, so a tape may have more than
// was asked for.
//
// An array or object keeps its whole text even so. In the part that is not wanted a key may come
// twice, and the record is then not always marked as Dirty or Repeated.
type Selection interface {
	// OfMember returns what is wanted of an object's member, or nil.
	OfMember(key string) Selection
	// OfElements returns what is wanted of each element of an array, or nil.
	OfElements() Selection
}

type everything struct{}

func (all everything) OfMember(string) Selection { return all }
func (all everything) OfElements() Selection     { return all }
