package codec

import (
	"bytes"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-streams/weir/internal/option"
)

// maxKeyFile bounds a file of keys, so that naming a data file by mistake fails quickly.
const maxKeyFile = 16 << 20

// ErrNoIdentity is wrapped by the error for an age input when no key was given.
var ErrNoIdentity = option.Errorf("the input is encrypted; give its key with %v", option.Identity.With("FILE"))

// Identities are private keys that may open an age input.
type Identities []age.Identity

// ReadIdentities reads files of age keys, and SSH private keys.
func ReadIdentities(files []string) (Identities, error) {
	var all Identities
	for _, file := range files {
		ids, err := readIdentityFile(file)
		if err != nil {
			return nil, fmt.Errorf("identity %s: %w", hideSecret(file), err)
		}
		all = append(all, ids...)
	}
	return all, nil
}

func readIdentityFile(file string) (Identities, error) {
	text, err := readKeyFile(file)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("-----BEGIN")) {
		return age.ParseIdentities(bytes.NewReader(text))
	}
	id, err := agessh.ParseIdentity(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		err = errors.New("the key has a passphrase, which weir cannot ask for; use a copy without one (ssh-keygen -p)")
	}
	return Identities{id}, err
}

// ReadRecipients returns the public keys that args stand for. Each is an age
// or SSH public key, or the name of a file with one on each line.
// It skips an SSH key in a file that age cannot use, if there is a warn to tell.
func ReadRecipients(args []string, warn func(message string)) ([]string, error) {
	var keys []string
	for _, arg := range args {
		_, keyErr := parseRecipient(arg)
		if keyErr == nil {
			keys = append(keys, arg)
			continue
		}
		found, err := readRecipientFile(arg, warn)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("no such file, and %w", keyErr)
		}
		if err != nil {
			return nil, fmt.Errorf("recipient %s: %w", hideSecret(arg), err)
		}
		keys = append(keys, found...)
	}
	return keys, nil
}

func readRecipientFile(file string, warn func(string)) (keys []string, err error) {
	text, err := readKeyFile(file)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if key, unusable := unusableSSHKey(line); unusable && warn != nil {
			warn(fmt.Sprintf("recipient %s: line %d is skipped: age cannot encrypt to %s", file, i+1, key))
			continue
		}
		if _, err := parseRecipient(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		keys = append(keys, line)
	}
	if len(keys) == 0 {
		return nil, errors.New("the file holds no key that age can use")
	}
	return keys, nil
}

// unusableSSHKey describes a well-formed SSH key that age does not take.
func unusableSSHKey(line string) (description string, unusable bool) {
	const leastRSABits = 2048
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	switch {
	case err != nil, key.Type() == ssh.KeyAlgoED25519:
		return "", false
	case key.Type() == ssh.KeyAlgoRSA:
		bits := key.(ssh.CryptoPublicKey).CryptoPublicKey().(*rsa.PublicKey).N.BitLen()
		return fmt.Sprintf("an RSA key of only %d bits", bits), bits < leastRSABits
	default:
		return "an SSH key of type " + key.Type(), true
	}
}

// parseRecipient never quotes key, which may be a secret given by mistake.
func parseRecipient(key string) (age.Recipient, error) {
	switch {
	case isSecret(key):
		return nil, errors.New("this is a private key; give its public key (age-keygen -y prints it)")
	case strings.HasPrefix(key, "age1pq1"):
		return age.ParseHybridRecipient(key)
	case strings.HasPrefix(key, "age1"):
		return age.ParseX25519Recipient(key)
	case strings.HasPrefix(key, "ssh-"):
		return agessh.ParseRecipient(key)
	default:
		return nil, errors.New("not a public key (age1..., ssh-ed25519 or ssh-rsa)")
	}
}

func isSecret(s string) bool {
	return strings.Contains(s, "AGE-SECRET-KEY-") || strings.Contains(s, "PRIVATE KEY-----")
}

func hideSecret(s string) string {
	if isSecret(s) {
		return "(a private key, not shown)"
	}
	return s
}

// readKeyFile returns the text of file. Its errors do not repeat the name.
func readKeyFile(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close() //nolint:errcheck // only read
	r, err := NewReader(f, Options{Encoding: "utf-8"})
	if errors.Is(err, ErrNoIdentity) {
		return nil, errors.New("the file is itself encrypted; pass it through age -d first")
	} else if err != nil {
		return nil, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, maxKeyFile+1))
	if len(text) > maxKeyFile {
		return nil, errors.New("too large to be a file of keys")
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

var errMangled = errors.New("the file was damaged by PowerShell's redirection, which takes bytes for text; " +
	"encrypt it again, and let age name the output in place of >")

func decrypt(src io.Reader, ids Identities) (io.Reader, error) {
	if len(ids) == 0 {
		return nil, ErrNoIdentity
	}
	return age.Decrypt(src, ids...)
}

// decryptArmored reads age's text form, also after a byte-order mark.
func decryptArmored(src io.Reader, ids Identities) (io.Reader, error) {
	text := transform.NewReader(src, unicode.BOMOverride(transform.Nop))
	return decrypt(armor.NewReader(text), ids)
}

// An Encrypter writes an age file. It holds back up to 64 KiB, which cannot be
// flushed. The first error sticks.
type Encrypter struct{ w io.WriteCloser }

// Encrypt writes the header of an age file to w, for keys from ReadRecipients.
func Encrypt(w io.Writer, keys []string) (*Encrypter, error) {
	recipients := make([]age.Recipient, len(keys))
	for i, key := range keys {
		var err error
		recipients[i], err = parseRecipient(key)
		if err != nil {
			return nil, fmt.Errorf("age: %w", err)
		}
	}
	sealer, err := age.Encrypt(w, recipients...)
	if err != nil {
		return nil, fmt.Errorf("age: %w", err)
	}
	return &Encrypter{sealer}, nil
}

// Write encrypts p and does not keep it.
func (e *Encrypter) Write(p []byte) (int, error) { return e.w.Write(p) }

// Finish writes the last chunk, which vouches that the file is whole. Call it
// only when all went well; to abandon the file, drop the Encrypter.
func (e *Encrypter) Finish() error { return e.w.Close() }
