package cli

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/testenv"
)

func readDoc(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// TestDocs runs a page's console blocks from top to bottom, in a folder that holds the examples,
// and compares what each command prints with the lines below it.
func TestDocs(t *testing.T) {
	for _, program := range []string{"bash", "gzip", "age-keygen", "sha256sum"} {
		testenv.Program(t, program)
	}
	blocks := regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	steps := regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)`)
	for _, page := range []string{"recipes.md", "whole.md", "command.md", "inputs.md", "datasets.md", "follow.md", "tables.md", "schemas.md", "jq.md"} {
		t.Run(page, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir+"/examples", os.DirFS("../../examples")); err != nil {
				t.Fatal(err)
			}
			ran := 0
			for _, block := range blocks.FindAllStringSubmatch(readDoc(t, page), -1) {
				for _, step := range steps.FindAllStringSubmatch(block[1], -1) {
					cmd := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", step[1])
					cmd.Dir = dir
					got, err := cmd.CombinedOutput()
					if showsFailure := strings.Contains(step[2], "weir: "); string(got) != step[2] || err != nil && !showsFailure {
						t.Errorf("$ %s\n%s(%v), want\n%s", step[1], got, err, step[2])
					}
					ran++
				}
			}
			if want := strings.Count(readDoc(t, page), "\n$ "); ran == 0 || ran != want {
				t.Errorf("ran %d of the page's %d commands", ran, want)
			}
		})
	}
}

func TestEveryFlagIsInTheReference(t *testing.T) {
	page := readDoc(t, "command.md")
	for _, f := range flags.All(Weir().groups()) {
		if row := "| `" + strings.ReplaceAll(f.Spelling(), "|", `\|`) + "` |"; !strings.Contains(page, row) {
			t.Errorf("docs/command.md has no row that starts %s", row)
		}
	}
}

// TestOneLiners runs the commands that the README and the help open with, each in a fresh folder.
func TestOneLiners(t *testing.T) {
	testenv.Program(t, "bash")
	testenv.Program(t, "gzip")
	_, block, _ := strings.Cut(readDoc(t, "../README.md"), "```sh\n")
	block, _, _ = strings.Cut(block, "\n```")
	lines := strings.Split(block, "\n")
	for _, e := range Weir().Examples {
		lines = append(lines, e.Line)
	}
	const prepare = `echo '{"ts":"2026-01-01T00:00:00Z","status":503}' > app.log
		mkdir logs && gzip < app.log | tee logs/a.gz > access.ndjson.gz`
	output := regexp.MustCompile(` -o (\S+)`)
	for _, line := range lines {
		script := prepare + "\n" + strings.Replace(line, "--follow", "--follow --until-idle 1ms", 1)
		if name := output.FindStringSubmatch(line); name != nil {
			script += "\nweir .status " + name[1]
		}
		cmd := exec.CommandContext(t.Context(), "bash", "-e", "-c", script)
		cmd.Dir = t.TempDir()
		got, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(got), "503") {
			t.Errorf("$ %s\n%s(%v)", line, got, err)
		}
	}
}
