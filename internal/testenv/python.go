package testenv

import (
	"bytes"
	"os/exec"
	"strings"
)

// Python runs python3 and returns what it prints. It skips the test if the script imports a module
// that is not installed.
func Python(t T, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Program(t, "python3"), args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if _, missing, ok := strings.Cut(complaints.String(), "ModuleNotFoundError: "); ok {
		t.Skipf("python3: %s", missing)
	}
	if err != nil {
		t.Fatalf("python3: %v\n%s", err, &complaints)
	}
	return out
}
