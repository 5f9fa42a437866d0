package value

import (
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

// This function does not compile unless all that the unsafe code and the bit tricks of this package
// assume is true. Each index must be zero.
func _() {
	var holds [1]struct{}

	// Value.state reads the state of a list or an object, and object.patches finds the patched around it.
	_ = holds[unsafe.Offsetof(list{}.state)]
	_ = holds[unsafe.Offsetof(object{}.state)]
	_ = holds[unsafe.Offsetof(patched{}.object)]

	// traitsOf loads the last eight bytes of an entry, from KeyLen on.
	var e scan.Entry
	_ = holds[unsafe.Offsetof(e.KeyLen)+8-unsafe.Sizeof(e)]
	_ = holds[unsafe.Offsetof(e.KeyLen)+4-unsafe.Offsetof(e.Depth)]
	_ = holds[unsafe.Offsetof(e.KeyLen)+7-unsafe.Offsetof(e.Flags)]

	// copyShort moves two halves of 16 bytes, and Field.matches reads one.
	_ = holds[shortText-2*16]
	_ = holds[len(padding)-shortText]

	// Value.Kind has a table by rank, and a rank shifted by two tells a string from a number.
	_ = holds[tagNull]
	_ = holds[tagFalse-1]
	_ = holds[tagTrue-2]
	_ = holds[tagNumber-3]
	_ = holds[tagString-4]
	_ = holds[tagArray-5]
	_ = holds[tagObject-6]

	// scalarTags is indexed by the two lowest flags, and a packed tag is below packedMark.
	_ = holds[(scan.Escaped|scan.Dirty)-3]
	_ = holds[packedFlags/packedMark]
}
