package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/weir-streams/weir/internal/testenv"
)

// TestFromAnotherModule uses the library from outside, with the examples as the
// user's code. From there, they cannot reach an internal package.
func TestFromAnotherModule(t *testing.T) {
	const weir = "github.com/weir-streams/weir"
	program, dir := testenv.Program(t, "go"), t.TempDir()
	goIn := func(args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	clone, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(filepath.Join(dir, "outside_test.go")); err != nil {
		t.Fatal(err)
	}
	goIn("mod", "init", "example.com/user")
	// With the clone's checksums, the modules that it has downloaded need no network.
	sums, err := os.ReadFile(filepath.Join(clone, "go.sum"))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o644); err != nil {
		t.Fatal(err)
	}
	goIn("mod", "edit", "-require", weir+"@v0.0.0", "-replace", weir+"="+clone)
	large := regexp.MustCompile(`github.com/aws/|go.temporal.io/|google.golang.org/grpc|github.com/chromedp/`)

	goIn("build", "-mod=mod", "./...")
	if found := large.FindString(goIn("list", "-mod=mod", "-deps", "./...", weir, weir+"/jq")); found != "" {
		t.Errorf("a user of the library builds %s", found)
	}
	found := large.FindAllString(goIn("list", "-mod=mod", "-deps", weir+"/s3"), -1)
	slices.Sort(found)
	if found := slices.Compact(found); !slices.Equal(found, []string{"github.com/aws/"}) {
		t.Errorf("a user of the S3 store builds %q, and should build AWS alone", found)
	}
}
