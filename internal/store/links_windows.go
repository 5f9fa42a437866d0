package store

import "io/fs"

// hasHardLinks is always false, since Windows tells only of a file that is open.
func hasHardLinks(fs.FileInfo) bool { return false }
