package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"regexp"
	"strings"
)

// A declaration is one field of job.Definition.
type declaration struct {
	field, goType string
	comment       string // on one line, if the field is no flag

	long, short, values string // long is "" if the field is no flag
	help, detail        string

	topic, set, public string // the tags
}

var flagComment = regexp.MustCompile(`^(?:-(\w), )?--([a-z0-9-]+) ?([^:]*): (.*)$`)

func readDeclarations(file string) ([]declaration, error) {
	tree, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	for node := range ast.Preorder(tree) {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == "Definition" {
			return readFields(spec.Type.(*ast.StructType).Fields.List)
		}
	}
	return nil, errors.New(file + " does not declare Definition")
}

func readFields(fields []*ast.Field) ([]declaration, error) {
	var all []declaration
	for _, field := range fields {
		if len(field.Names) != 1 || field.Tag == nil || field.Doc == nil {
			return nil, fmt.Errorf("the field %v needs a line, a comment and tags of its own", field.Names)
		}
		tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
		first, second, _ := strings.Cut(field.Doc.Text(), "\n\n")
		d := declaration{
			field: field.Names[0].Name, goType: types.ExprString(field.Type), comment: oneLine(first), detail: oneLine(second),
			topic: tag.Get("topic"), set: tag.Get("set"), public: tag.Get("public"),
		}
		if parts := flagComment.FindStringSubmatch(d.comment); parts != nil {
			d.short, d.long, d.values, d.help = parts[1], parts[2], parts[3], parts[4]
		}
		if (d.long == "") != (d.topic == "") {
			return nil, fmt.Errorf("the field %s must have both a flag and a topic, or neither", d.field)
		}
		all = append(all, d)
	}
	return all, nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
