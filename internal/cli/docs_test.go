package cli

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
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

func pagesOfTheManual(t *testing.T) []string {
	t.Helper()
	pages, err := fs.Glob(os.DirFS("../../docs"), "*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found the pages %q: %v", pages, err)
	}
	return pages
}

// TestLinks follows each link from the manual to a file of the project, and to a heading in it.
func TestLinks(t *testing.T) {
	links := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	for _, page := range append(pagesOfTheManual(t), "../README.md", "../CHANGELOG.md") {
		for _, link := range links.FindAllStringSubmatch(readDoc(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			if _, err := os.Stat("../../docs/" + target); err != nil {
				t.Errorf("%s links to %s, which is not there", page, link[1])
			} else if anchor != "" && !slices.Contains(anchorsOf(readDoc(t, target)), anchor) {
				t.Errorf("%s links to %s#%s, which is no heading", page, link[1], anchor)
			}
		}
	}
}

// anchorsOf returns the names that GitHub gives to the headings of a page.
func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

// TestDocs runs a page's console blocks from top to bottom, in a folder that holds the examples,
// and compares what each command prints with the lines below it.
func TestDocs(t *testing.T) {
	for _, program := range []string{"bash", "gzip", "age-keygen", "sha256sum"} {
		testenv.Program(t, program)
	}
	blocks := regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	steps := regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)`)
	for _, page := range pagesOfTheManual(t) {
		if !strings.Contains(readDoc(t, page), "\n$ ") {
			continue
		}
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

// TestOneLiners runs the commands that the README opens with, in order, and each of those that the
// help opens with, in a fresh folder.
func TestOneLiners(t *testing.T) {
	testenv.Program(t, "bash")
	testenv.Program(t, "gzip")
	_, block, _ := strings.Cut(readDoc(t, "../README.md"), "```sh\n")
	block, _, _ = strings.Cut(block, "\n```")
	scripts := [][]string{strings.Split(block, "\n")}
	for _, e := range Weir().Examples {
		scripts = append(scripts, []string{e.Line})
	}
	const prepare = `echo '{"ts":"2026-01-01T00:00:00Z","status":503}' > app.log
		mkdir logs && gzip < app.log | tee logs/a.gz > access.ndjson.gz`
	output := regexp.MustCompile(` -o (\S+)`)
	for _, lines := range scripts {
		dir := t.TempDir()
		for i, line := range lines {
			command := strings.Replace(line, "--follow", "--follow --until-idle 1ms", 1)
			if i == 0 {
				command = prepare + "\n" + command
			}
			if name := output.FindStringSubmatch(line); name != nil {
				command += "\nweir .status " + name[1]
			}
			cmd := exec.CommandContext(t.Context(), "bash", "-e", "-c", command)
			cmd.Dir = dir
			got, err := cmd.CombinedOutput()
			if err != nil || !strings.Contains(string(got), "503") {
				t.Errorf("$ %s\n%s(%v)", line, got, err)
			}
		}
	}
}
