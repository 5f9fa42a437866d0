//go:build !linux

package follow

import "os"

// birthOf need not know: APFS and NTFS do not give a new file the ID of a deleted one.
func birthOf(*os.File) int64 { return 0 }
