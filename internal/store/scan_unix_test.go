//go:build unix

package store_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
)

func TestScanFollowsLinksButNotInCircles(t *testing.T) {
	t.Chdir(t.TempDir())
	storetest.Must(t, errors.Join(
		os.Mkdir("a", 0o777), os.WriteFile("a/1", []byte("1"), 0o666),
		os.Symlink("..", "a/up"), os.Symlink("a", "b"), os.Symlink("nowhere", "broken"),
	))
	var got []string
	for info, err := range storetest.NewStore(t).Scan(t.Context(), "", store.ScanOptions{Deep: true}) {
		storetest.Must(t, err)
		got = append(got, fmt.Sprint(info.Name, " ", info.Size))
	}
	if want := []string{"a/1 1", "b/1 1", "broken -1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
