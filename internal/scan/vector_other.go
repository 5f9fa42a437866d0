//go:build !(amd64 || arm64) || purego

package scan

type marks struct{}

func (marks) reset()           {}
func (marks) match(m *matcher) { matchPortable(m) }

func skipPlain([]byte) int { return 0 }
func skipUTF8([]byte) int  { return 0 }
