package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/weir-streams/weir"

// outside are the folders of programs and of helpers for tests, which may import any package.
var outside = []string{"bench", "cmd", "examples", "internal/lint", "internal/option/reference", "internal/testenv"}

// readLayers returns the folders that the architecture lists under Packages, from the top down.
func readLayers(t *testing.T, root fs.FS) (layers []string) {
	page, err := fs.ReadFile(root, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, list, _ := strings.Cut(string(page), "\n## Packages")
	list, _, _ = strings.Cut(list, "\n## ")
	for _, item := range regexp.MustCompile(`(?m)^- [^:]*`).FindAllString(list, -1) {
		for _, name := range regexp.MustCompile("(\\*\\*)?`(.*?)`").FindAllStringSubmatch(item, -1) {
			dir := "internal/" + name[2]
			if public := name[1] != ""; public {
				dir = path.Clean(strings.TrimPrefix(name[2], "weir"))
			}
			if _, err := fs.Stat(root, dir); err != nil {
				t.Errorf("the architecture lists %s, which is not there", dir)
			}
			layers = append(layers, dir)
		}
	}
	return layers
}

func isSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

// indexOf returns the place in dirs of dir, or else of its nearest parent, or -1.
func indexOf(dirs []string, dir string) int {
	for ; !slices.Contains(dirs, dir); dir = path.Dir(dir) {
		if path.Dir(dir) == "." {
			return -1
		}
	}
	return slices.Index(dirs, dir)
}

func TestImportsPointDownTheArchitecturesList(t *testing.T) {
	root := os.DirFS("../..")
	layers, checked := readLayers(t, root), 0
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		dir := path.Dir(name)
		if err != nil || !isSource(name) || indexOf(outside, dir) >= 0 {
			return err
		}
		layer := indexOf(layers, dir)
		if layer < 0 {
			t.Errorf("the architecture does not list the package of %s", name)
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, own := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if !own {
				continue
			}
			checked++
			if other := indexOf(layers, path.Clean("."+imported)); other >= 0 && other < layer {
				t.Errorf("%s imports %s, which comes before it", name, layers[other])
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Errorf("%d imports were checked: %v", checked, err)
	}
}
