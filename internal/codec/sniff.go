package codec

import (
	"bytes"
	"io"
)

// A kind is what the first bytes of a stream announce.
type kind string

const (
	unmarked       kind = ""
	markUTF8       kind = "UTF-8"
	markWide       kind = "UTF-16 or UTF-32"
	kindAge        kind = "age"
	kindArmor      kind = "age armor"
	kindMangledAge kind = "mangled age"
	kindGzip       kind = "gzip"
	kindZstd       kind = "zstd"
	kindBzip2      kind = "bzip2"
	kindXZ         kind = "xz"
	kindTar        kind = "tar"
	kindParquet    kind = "Parquet"

	// These are only refused.
	kindZip    kind = "zip"
	kind7z     kind = "7z"
	kindLZ4    kind = "lz4"
	kindSnappy kind = "snappy"
	kindZlib   kind = "zlib"
	kindAvro   kind = "Avro"
	kindORC    kind = "ORC"
	kindSQLite kind = "SQLite"
)

// layer is the name of k in errors.
func (k kind) layer() string {
	if k == kindMangledAge {
		return string(kindAge)
	}
	return string(k)
}

const (
	ageIntro   = "age-encryption.org/v1"
	armorIntro = "-----BEGIN AGE ENCRYPTED FILE-----"
	// maxBlank is how much blank space may come before armor, as in age.
	maxBlank = 1024
)

// signatures lists a longer signature before one that is its prefix.
var signatures = [...]struct {
	bytes string
	kind  kind
}{
	{"\x1f\x8b", kindGzip},
	{zstdMagic, kindZstd},
	{skippableFrame, kindZstd},
	// PowerShell's redirection takes bytes for text: it changes line ends, and may add a mark or write UTF-16.
	{ageIntro + "\r", kindMangledAge},
	{"\xef\xbb\xbf" + ageIntro, kindMangledAge},
	{"\xff\xfea\x00g\x00e\x00-\x00e\x00n\x00c\x00r\x00y\x00p\x00t\x00i\x00o\x00n\x00.\x00o\x00r\x00g\x00/\x00v\x001\x00", kindMangledAge},
	{ageIntro, kindAge},
	// Armor is text, and survives that.
	{armorIntro, kindArmor},
	{"\xef\xbb\xbf" + armorIntro, kindArmor},
	{"\xff\xfe-\x00-\x00-\x00-\x00-\x00B\x00E\x00G\x00I\x00N\x00 \x00A\x00G\x00E\x00 \x00E\x00N\x00C\x00", kindArmor},
	{"\xef\xbb\xbf", markUTF8},
	{"\xff\xfe\x00\x00", markWide},
	{"\x00\x00\xfe\xff", markWide},
	{"\xff\xfe", markWide},
	{"\xfe\xff", markWide},
	{"\xfd7zXZ\x00", kindXZ},
	{"BZh91AY&SY", kindBzip2},
	{"BZh9\x17rE8P\x90", kindBzip2}, // of no data
	{"PK\x03\x04", kindZip},
	{"PK\x05\x06", kindZip}, // of no members
	{"PK\x07\x08", kindZip}, // in volumes
	{"7z\xbc\xaf\x27\x1c", kind7z},
	{"\x04\x22\x4d\x18", kindLZ4},
	{"\x02\x21\x4c\x18", kindLZ4},
	{"\xff\x06\x00\x00sNaPpY", kindSnappy},
	{"\x82SNAPPY\x00", kindSnappy}, // as Java frames it
	{"Obj\x01", kindAvro},
	{"SQLite format 3\x00", kindSQLite},
}

// skippableFrame starts a zstd frame of metadata. The low four bits of its
// first byte are free.
const skippableFrame = "\x50\x2a\x4d\x18"

// A source is a reader that can be looked into and that remembers its error.
type source struct {
	r    io.Reader
	head []byte // read, but not yet passed on
	err  error
}

// sniff reads no further than it takes to tell the kind.
func (s *source) sniff(expectArmor bool) kind {
	room := 4096
	if inMemory, ok := s.r.(*bytes.Reader); ok {
		room = min(room, inMemory.Len()+1)
	}
	s.head = make([]byte, 0, room)
	for {
		ended := s.err != nil
		k, sure := identify(s.head, ended)
		text := bytes.TrimLeft(s.head, " \t\r\n")
		if blank := len(s.head) - len(text); blank > 0 && blank <= maxBlank {
			if bytes.HasPrefix(text, []byte(armorIntro)) {
				s.head = text
				return kindArmor
			}
			sure = ended || !expectArmor || !bytes.HasPrefix([]byte(armorIntro), text)
		}
		if sure {
			return k
		}
		var n int
		n, s.err = s.r.Read(s.head[len(s.head):cap(s.head)])
		s.head = s.head[:len(s.head)+n]
	}
}

func identify(head []byte, ended bool) (k kind, sure bool) {
	for _, sig := range &signatures {
		n := min(len(head), len(sig.bytes))
		matches := string(head[:n]) == sig.bytes[:n]
		if sig.bytes == skippableFrame && n > 0 {
			matches = head[0]&0xf0 == sig.bytes[0] && string(head[1:n]) == sig.bytes[1:n]
		} else if sig.kind == kindBzip2 && n > 3 { // the digit is the size of its blocks
			matches = string(head[:3]) == sig.bytes[:3] && '1' <= head[3] && head[3] <= '9' && string(head[4:n]) == sig.bytes[4:n]
		}
		if matches && n == len(sig.bytes) {
			return sig.kind, true
		} else if matches && !ended {
			return unmarked, false
		}
	}
	return identifyBinary(head, ended)
}

func (s *source) Read(p []byte) (n int, err error) {
	if len(s.head) > 0 {
		n = copy(p, s.head)
		s.head = s.head[n:]
		return n, nil
	}
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}
