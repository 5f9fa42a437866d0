// Command lint checks the rule of style that golangci-lint has no linter for: an if or a switch
// opens only with a value that it tests. It reads the Go files under the current folder, in every
// module, and exits with 1 if it prints a finding.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	findings, err := checkTree(".")
	if err != nil {
		fmt.Fprintln(os.Stderr, "lint:", err)
		os.Exit(2)
	}
	for _, place := range findings {
		fmt.Printf("%s: put this statement on a line of its own: an if or switch opens only with `x := …` that it tests\n", place)
	}
	if len(findings) > 0 {
		os.Exit(1)
	}
}

func checkTree(root string) (findings []token.Position, err error) {
	files := token.NewFileSet()
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, statement := range hiddenWork(file) {
			findings = append(findings, files.Position(statement.Pos()))
		}
		return nil
	})
	return findings, err
}

// hiddenWork returns the opening statements that break the rule.
func hiddenWork(file *ast.File) (found []ast.Stmt) {
	for node := range ast.Preorder(file) {
		opening, tests := openingAndTests(node)
		if opening != nil && !definesTestedValue(opening, tests) {
			found = append(found, opening)
		}
	}
	return found
}

func openingAndTests(node ast.Node) (opening ast.Stmt, tests []ast.Expr) {
	switch statement := node.(type) {
	case *ast.IfStmt:
		return statement.Init, []ast.Expr{statement.Cond}
	case *ast.SwitchStmt:
		if statement.Tag != nil {
			tests = append(tests, statement.Tag)
		}
		for _, clause := range statement.Body.List {
			tests = append(tests, clause.(*ast.CaseClause).List...)
		}
		return statement.Init, tests
	}
	return nil, nil
}

func definesTestedValue(opening ast.Stmt, tests []ast.Expr) bool {
	definition, ok := opening.(*ast.AssignStmt)
	if !ok || definition.Tok != token.DEFINE {
		return false
	}
	defined := map[string]bool{}
	for _, name := range definition.Lhs {
		defined[name.(*ast.Ident).Name] = true
	}
	for _, test := range tests {
		for node := range ast.Preorder(test) {
			if name, ok := node.(*ast.Ident); ok && defined[name.Name] {
				return true
			}
		}
	}
	return false
}
