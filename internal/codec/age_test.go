package codec

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
)

func keyFile(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "keys")
	must(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

// keyPairs maps a public key of each kind to the file of its private key.
func keyPairs(t *testing.T) map[string]string {
	classic, err := age.GenerateX25519Identity()
	must(t, err)
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	sshPublic, err := ssh.NewPublicKey(public)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	return map[string]string{
		classic.Recipient().String(): keyFile(t, "# a comment\n"+classic.String()+"\n"),
		strings.TrimSpace(string(ssh.MarshalAuthorizedKey(sshPublic))) + " me@host": keyFile(t, string(pem.EncodeToMemory(block))),
	}
}

func encrypt(t *testing.T, text []byte, recipients ...string) []byte {
	keys, err := ReadRecipients(recipients, func(warning string) { t.Error(warning) })
	must(t, err)
	var out bytes.Buffer
	e, err := Encrypt(&out, keys)
	must(t, err)
	_, err = e.Write(text)
	must(t, errors.Join(err, e.Finish()))
	return out.Bytes()
}

func withKey(t *testing.T, file string) Options {
	ids, err := ReadIdentities([]string{file})
	must(t, err)
	return Options{Identities: ids}
}

func TestAgeToolBothWays(t *testing.T) {
	text := records(100<<10, 0)
	for public, private := range keyPairs(t) {
		if got := tool(t, encrypt(t, text, public), "age", "-d", "-i", private); !bytes.Equal(got, text) {
			t.Errorf("age read %d of %d bytes", len(got), len(text))
		}
		for _, flag := range []string{"--encrypt", "--armor"} {
			stored := tool(t, []byte(gz(string(text))), "age", flag, "-r", public)
			if got, err := unpack(stored, withKey(t, private)); err != nil || !bytes.Equal(got, text) {
				t.Errorf("%s: read %d of %d bytes, %v", flag, len(got), len(text), err)
			}
		}
	}
}

func TestDamagedAge(t *testing.T) {
	text, pairs := records(100<<10, 0), keyPairs(t)
	list := "\ufeff# saved on Windows\r\n\r\n"
	for public := range pairs {
		list += public + "\r\n"
	}
	stored := encrypt(t, text, keyFile(t, list))
	altered := bytes.Clone(stored)
	altered[len(altered)-100]++
	const chunk, tag = 64 << 10, 16
	for _, private := range pairs {
		if got, err := unpack(stored, withKey(t, private)); err != nil || !bytes.Equal(got, text) {
			t.Fatalf("read %d of %d bytes, %v", len(got), len(text), err)
		}
		for _, damaged := range [][]byte{altered, stored[:len(stored)-1], stored[:len(stored)-(len(text)-chunk+tag)]} {
			got, err := unpack(damaged, withKey(t, private))
			if e, ok := errors.AsType[*Error](err); !ok || e.Layer != "age" || !bytes.Equal(got, text[:chunk]) {
				t.Errorf("read %d bytes, %v", len(got), err)
			}
		}
	}
	for _, private := range pairs {
		o, short := withKey(t, private), encrypt(t, nil, keyFile(t, list))
		for n := len("age-encryption.org/v1"); n < len(short); n++ {
			if _, err := unpack(short[:n], o); err == nil || errors.Is(err, io.EOF) {
				t.Fatalf("cut at %d of %d: %v", n, len(short), err)
			}
		}
	}
	for _, stranger := range keyPairs(t) {
		_, err := unpack(stored, withKey(t, stranger))
		if _, ok := errors.AsType[*age.NoIdentityMatchError](err); !ok {
			t.Errorf("with the wrong key: %v", err)
		}
	}
}

func TestMistakenKeysAreExplainedAndNotShown(t *testing.T) {
	id, err := age.GenerateX25519Identity()
	must(t, err)
	secret := id.String()
	for arg, want := range map[string]string{
		secret:                    "this is a private key",
		keyFile(t, "#\n"+secret):  "line 2: this is a private key",
		keyFile(t, "# nothing\n"): "holds no key",
		"age1mistyped":            "no such file, and malformed recipient",
	} {
		if _, err := ReadRecipients([]string{arg}, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := ReadIdentities([]string{secret}); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("a key in place of its file: %v", err)
	}
}

func TestAgeAsPeopleSaveIt(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := func(text string) string {
		wide := []byte("\xff\xfe")
		for _, b := range []byte(crlf(text)) {
			wide = append(wide, b, 0)
		}
		return string(wide)
	}
	for public, private := range keyPairs(t) {
		binary := string(encrypt(t, []byte("1\n"), public))
		var text strings.Builder
		w := armor.NewWriter(&text)
		_, err := io.WriteString(w, binary)
		must(t, errors.Join(err, w.Close()))
		armored := text.String()
		for _, stored := range []string{"\n\r\n \t" + armored, crlf(armored), "\ufeff" + crlf(armored), utf16(armored)} {
			if got, err := unpackFrom(iotest.OneByteReader(strings.NewReader(stored)), withKey(t, private)); err != nil || string(got) != "1\n" {
				t.Errorf("%.20q: got %q, %v", stored, got, err)
			}
		}
		if _, err := unpack([]byte("\n"+armored), Options{}); !errors.Is(err, ErrNoIdentity) {
			t.Errorf("with no key: %v", err)
		}
		for _, stored := range []string{crlf(binary), "\ufeff" + crlf(binary), utf16(binary)} {
			if _, err := unpack([]byte(stored), withKey(t, private)); !errors.Is(err, errMangled) {
				t.Errorf("%.20q: %v", stored, err)
			}
		}
	}
}

func TestUnusableSSHKeysAreSkippedWithAWarning(t *testing.T) {
	curve, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	short, err := rsa.GenerateKey(rand.Reader, 1024)
	must(t, err)
	var unusable string
	for _, key := range []any{&curve.PublicKey, &short.PublicKey} {
		public, err := ssh.NewPublicKey(key)
		must(t, err)
		unusable += string(ssh.MarshalAuthorizedKey(public))
	}
	for public := range keyPairs(t) {
		var warnings []string
		keys, err := ReadRecipients([]string{keyFile(t, unusable+public)}, func(w string) { warnings = append(warnings, w) })
		if err != nil || len(keys) != 1 || len(warnings) != 2 || !strings.Contains(warnings[0], "line 1 is skipped") {
			t.Errorf("got %q, %v, and the warnings %q", keys, err, warnings)
		}
	}
	if keys, err := ReadRecipients([]string{keyFile(t, unusable)}, func(string) {}); err == nil {
		t.Errorf("with no usable key: %q", keys)
	}
}
