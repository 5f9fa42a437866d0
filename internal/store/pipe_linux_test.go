package store_test

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
)

func TestFIFOWaitsForItsWriter(t *testing.T) {
	name := filepath.Join(t.TempDir(), "fifo")
	storetest.Must(t, syscall.Mkfifo(name, 0o600))
	in, err := storetest.NewStore(t).Open(t.Context(), name, store.Range{})
	storetest.Must(t, err)
	defer in.Close()
	go func() { _ = os.WriteFile(name, []byte("1\n"), 0) }()
	if got, err := io.ReadAll(in); string(got) != "1\n" || err != nil || in.Size != -1 || in.At != nil {
		t.Errorf("got %q, %v from %+v", got, err, in.Info)
	}
}
