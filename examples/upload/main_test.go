package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEachDoor(t *testing.T) {
	server := httptest.NewServer(routes())
	defer server.Close()
	data := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, door := range []string{"/read", "/data", "/all"} {
		res, err := server.Client().Post(server.URL+door, "", bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(res.Body)
		_ = res.Body.Close()
		if want := fmt.Sprintf("%x\n", sha256.Sum256(data)); err != nil || string(got) != want {
			t.Errorf("%s answered %q, %v", door, got, err)
		}

		cut, answer := io.MultiReader(bytes.NewReader(data), iotest.ErrReader(io.ErrUnexpectedEOF)), httptest.NewRecorder()
		routes().ServeHTTP(answer, httptest.NewRequest(http.MethodPost, door, cut))
		if answer.Code != http.StatusBadRequest {
			t.Errorf("%s answered half an upload with %d", door, answer.Code)
		}
	}
}
