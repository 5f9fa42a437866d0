package cli

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/testenv"
)

func TestOnlyLoopbackIsServedWithoutAToken(t *testing.T) {
	for ip, open := range map[string]bool{"127.0.0.1": true, "::1": true, "": false, "0.0.0.0": false, "::": false, "192.0.2.1": false} {
		address := &net.TCPAddr{IP: net.ParseIP(ip)} // only judged, never bound
		var bare, waived, guarded server
		waived.noToken, guarded.config.Token, guarded.config.Log = true, "sesame", slog.New(slog.DiscardHandler)
		if err := bare.checkExposure(address); (err == nil) != open {
			t.Errorf("%q without a token: %v", ip, err)
		}
		if waived.checkExposure(address) != nil || guarded.checkExposure(address) != nil {
			t.Errorf("%q is refused in spite of a flag", ip)
		}
	}
}

// listening starts weir on a free port and returns its URL. At the test's end SIGTERM must stop it cleanly.
func listening(t *testing.T, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "weir", append(args, "--listen", "127.0.0.1:0")...)
	pipe, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	log := bufio.NewReader(pipe)
	t.Cleanup(func() {
		if cmd.Process.Signal(syscall.SIGTERM) != nil {
			cancel()
		}
		rest, _ := io.ReadAll(log)
		if err := cmd.Wait(); err != nil && runtime.GOOS != "windows" || strings.Contains(string(rest), "sesame") {
			t.Errorf("%v, with the log\n%s", err, rest)
		}
	})
	first, _ := log.ReadString('\n')
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(first)
	if url == "" {
		t.Fatalf("weir said %q", first)
	}
	return url
}

func TestCurlGetsAllFourRoutes(t *testing.T) {
	curl, token := testenv.Program(t, "curl"), filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(token, []byte("\ufeffsesame\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	demo, served := listening(t, "demo"), listening(t, "serve", "-r", "--arg", "unit", "C", `"\(.) \($unit)"`, "--token-file", token)
	post := []string{"-X", "POST", "-T", "-", "-H", "Authorization: Bearer sesame"}
	for _, route := range []string{"/river", "/checkpoint"} {
		for want, args := range map[string][]string{
			"One\nTwo\nThree\nFour\n": {demo + route},
			"1 C\n2 C\n":              append([]string{served + route}, post...),
			"401":                     {served + route, "-d", "1", "-o", os.DevNull, "-w", "%{http_code}"},
		} {
			cmd := exec.CommandContext(t.Context(), curl, append([]string{"-q", "-sSN", "--noproxy", "*", "--max-time", "60"}, args...)...)
			cmd.Stdin = strings.NewReader("1\n2\n")
			if got, err := cmd.CombinedOutput(); string(got) != want || err != nil {
				t.Errorf("%s: %q, %v; want %q", cmd, got, err, want)
			}
		}
	}
}

func TestServersFlagsAreDocumented(t *testing.T) {
	for page, group := range map[string][]flags.Group{"http.md": serveCommand().groups()[:2], "concepts.md": demoCommand().groups()[:1]} {
		text := readDoc(t, page)
		for _, f := range flags.All(group) {
			if !strings.Contains(text, "--"+f.Name) {
				t.Errorf("docs/%s does not mention --%s", page, f.Name)
			}
		}
	}
}
