package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// commands are the folders that speak for a command, or make its flags.
var commands = []string{"internal/cli", "internal/flags", "internal/cluster/command", "internal/demo", "internal/option", "internal/scan/gen"}

// flagInText leaves alone the short flags that weir does not have, since messages name those of other programs too.
var flagInText = regexp.MustCompile(`(^|[ (])(--[a-z]{2}|-[aejnorsLRS]($|[ ,;)]))`)

// flagsAsText returns where a file spells a flag in a string, or gives an option to a function that
// keeps only its words. The library could word neither as a field.
func flagsAsText(file *ast.File) (found []ast.Node) {
	isOption := func(e ast.Expr) bool {
		text := types.ExprString(e)
		return strings.HasPrefix(text, "option.") && !strings.HasPrefix(text, "option.Errorf")
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.CompositeLit:
			return n.Type == nil || types.ExprString(n.Type) != "option.Name"
		case *ast.BasicLit:
			if text, err := strconv.Unquote(n.Value); err == nil && flagInText.MatchString(text) {
				found = append(found, n)
			}
		case *ast.CallExpr:
			name := types.ExprString(n.Fun)
			for _, arg := range n.Args {
				if isOption(arg) && (name == "fmt.Errorf" || strings.HasSuffix(name, "Refusef")) {
					found = append(found, arg)
				}
			}
		}
		return true
	})
	return found
}

func TestFlagsAsTextAreFound(t *testing.T) {
	for expression, want := range map[string]int{
		`errors.New("give --append")`:                1,
		`errors.New("not with -n, nor (-s)")`:        1,
		`fmt.Errorf("give %v", option.Append)`:       1,
		`fault.Usagef("give %v", option.Append)`:     0,
		`errors.New("a well-known -1, or a - sign")`: 0,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; var _ = "+expression, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(flagsAsText(file)); got != want {
			t.Errorf("%s: %d findings, want %d", expression, got, want)
		}
	}
}

func TestOnlyCommandsSpellFlags(t *testing.T) {
	files := token.NewFileSet()
	err := fs.WalkDir(os.DirFS("../.."), ".", func(name string, _ fs.DirEntry, err error) error {
		dir := path.Dir(name)
		if err != nil || !isSource(name) || indexOf(outside, dir) >= 0 || indexOf(commands, dir) >= 0 {
			return err
		}
		file, err := parser.ParseFile(files, path.Join("../..", name), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, node := range flagsAsText(file) {
			t.Errorf("%v: name the flag by an option.Name, as an argument of option.Errorf or fault.Usagef", files.Position(node.Pos()))
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
