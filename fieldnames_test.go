package weir

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestOnlyFlagsAreRenamed(t *testing.T) {
	for message, want := range map[string]string{
		"--max-record must be less":               "Job.MaxRecord must be less",
		"give its key with --identity FILE":       "give its key with Job.Identities",
		"state (-n, -s, input)":                   "state (Job.NullInput, Job.Slurp, input)",
		"--shard I/N needs an I":                  "Job.Shard needs an I",
		"--skip-lines 2 starts there":             "Job.SkipLines 2 starts there",
		"a--each.json: pipe it from unzip -p":     "a--each.json: pipe it from unzip -p",
		"the text \"--each\" is no --flag-at-all": "the text \"--each\" is no --flag-at-all",
	} {
		if got := withFieldNames(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Every string in the packages of a run is tried, since any may become part of an error.
func TestNoMessageNamesAFlag(t *testing.T) {
	const sources = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", sources, "./internal/job").Output()
	if err != nil {
		t.Fatal(err)
	}
	flag, renamedSome := regexp.MustCompile(`(^|[^-\w])--[a-z]`), false
	for name := range strings.Lines(string(listed)) {
		for _, text := range stringsOf(t, strings.TrimSpace(name)) {
			public := withFieldNames(text)
			renamedSome = renamedSome || public != text
			// Only the command has a file of stats to speak of.
			if flag.MatchString(strings.ReplaceAll(public, "--stats", "")) {
				t.Errorf("%s: %q", strings.TrimSpace(name), public)
			}
		}
	}
	if !renamedSome {
		t.Error("no message with a flag was found")
	}
}

func stringsOf(t *testing.T, file string) (texts []string) {
	t.Helper()
	tree, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(tree) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value) // the parser has checked it
			texts = append(texts, text)
		}
	}
	return texts
}
