package builtin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A keyedHasher is one use of hmac_sha256 in a program. It stays set up for the last key.
type keyedHasher struct {
	key string
	mac hash.Hash
	sum [sha256.Size]byte
}

func (h *keyedHasher) digest(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	// The key is a secret, so the messages do not quote it.
	switch key := args[0]; {
	case key.Kind() == value.KindNull:
		return fail("hmac_sha256 needs a key, and got null: is its variable set?")
	case !isString(key):
		return fail("hmac_sha256 needs a key that is a string, not of type %s", key.Kind())
	case a.Str(key) == "":
		return fail("hmac_sha256 needs a key, and got an empty string")
	case !isString(in):
		return reject(in, "cannot be hashed, as it is not a string")
	case a.Str(key) != h.key:
		h.key = strings.Clone(a.Str(key))
		h.mac = hmac.New(sha256.New, []byte(h.key))
	}
	h.mac.Reset()
	h.mac.Write(value.Bytes(a.Str(in)))
	return text(a, hex.AppendEncode(a.Buffer(), h.mac.Sum(h.sum[:0]))), nil
}
