package syntax

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// A Config says what lies outside a program.
type Config struct {
	IsBuiltin func(name string, arity int) bool
	Global    func(name string) *Node // gives a variable, named without its $; nil if there is none
	Modules   bool                    // whether files may be read
	HomeFile  bool                    // whether the definitions in ~/.jq are loaded, if it is a file
	Search    []string                // where modules are; ~ and $ORIGIN are expanded
	Dir       string                  // the program's folder
}

// A dependency is an import or include.
type dependency struct {
	path  string
	alias string // empty for an include; starts with $ for data
	meta  value.Value
}

type loader struct {
	*Config
	functions []*Symbol           // of every module, each after those that it uses
	exports   map[string][]*scope // by file; nil while the file is being loaded
	texts     []string
	err       error
}

// Parse converts a program, and also returns the text of each file that it read.
// A fault in the program, or in a module, is an *[Error].
func (config *Config) Parse(source string) (root *Node, files []string, err error) {
	u, err := parseUnit("", source)
	if err != nil {
		return nil, nil, err
	}
	c := &converter{loader: &loader{Config: config, exports: map[string][]*scope{}}, source: source}
	if !u.hasBody() {
		c.failAt("", "Top-level program not given (try \".\")")
	}
	var s *scope
	if personal := expand("~/.jq", ""); config.HomeFile && isFile(personal) {
		s = c.bring(personal, "", s)
	}
	n := c.query(u.query, c.imports(u, config.Dir, s))
	n.Inspect(func(n *Node) bool {
		if n.undefined != nil {
			n.undefined()
		}
		return true
	})
	return defining(c.functions, n), c.texts, c.err
}

func (c *converter) imports(u *unit, dir string, s *scope) *scope {
	for _, d := range u.imports {
		file, err := c.locate(d, dir)
		switch optional, _ := new(value.Arena).Get(d.meta, "optional"); {
		case err != nil && optional.Truthy():
		case err != nil:
			c.failAt("", "%v", err)
		case strings.HasPrefix(d.alias, "$"):
			data, err := c.readData(file, d.meta)
			if err != nil {
				c.failAt("", "%s: %v", file, err)
			}
			s = &scope{outer: s, name: d.alias, fixed: Constant(data)}
			s = &scope{outer: s, name: d.alias + "::" + d.alias[1:], fixed: s.fixed}
		case d.alias != "":
			s = c.bring(file, d.alias+"::", s)
		default:
			s = c.bring(file, "", s)
		}
	}
	return s
}

// bring returns s with the functions of a module, their names prefixed.
func (c *converter) bring(file, prefix string, s *scope) *scope {
	exports, seen := c.exports[file]
	if seen && exports == nil {
		c.failAt("", "circular import of %s", file)
	}
	if !seen {
		c.exports[file] = nil
		exports = c.load(file)
		c.exports[file] = exports
	}
	for _, e := range slices.Backward(exports) {
		s = s.with(prefix+e.name, e.symbol)
	}
	return s
}

// load returns a module's own functions, last first.
func (l *loader) load(file string) []*scope {
	exports := []*scope{}
	u, source, err := readUnit(file)
	if err != nil {
		if l.err == nil {
			l.err = err
		}
		return exports
	}
	l.texts = append(l.texts, source)
	c := &converter{loader: l, file: file, source: source}
	if u.hasBody() {
		c.failAt("", "library should only have function definitions, not a main expression")
	}
	imported := c.imports(u, filepath.Dir(file), nil)
	for s := c.library(u, imported); s != imported; s = s.outer {
		exports = append(exports, s)
	}
	return exports
}

func readUnit(file string) (*unit, string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, "", &Error{File: file, Offset: -1, Message: err.Error()}
	}
	source := strings.TrimPrefix(string(text), "\ufeff")
	u, err := parseUnit(file, source)
	return u, source, err
}

// readData returns the values of a JSON file as an array, or its text if meta says raw.
func (l *loader) readData(file string, meta value.Value) (value.Value, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return value.Value{}, err
	}
	l.texts = append(l.texts, string(text))
	if raw, _ := new(value.Arena).Get(meta, "raw"); raw.Truthy() {
		return value.String(strings.ToValidUTF8(string(text), "\ufffd")), nil
	}
	if len(text) > scan.MaxText {
		return value.Value{}, errors.New("the file is longer than 2 GiB")
	}
	var s scan.Scanner
	var b scan.Batch
	var items []value.Value
	for s.Reset(text); err == nil; {
		err = s.Scan(&b)
		for i := range b.Records {
			items = append(items, value.Keep(value.Record(&b, i)))
		}
	}
	if !errors.Is(err, io.EOF) {
		return value.Value{}, err
	}
	return value.ArrayOf(items), nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

// locate finds the file of a dependency of a file in dir.
func (config *Config) locate(d dependency, dir string) (string, error) {
	if !config.Modules {
		return "", fmt.Errorf("cannot load %s: modules are not available here", d.path)
	}
	if slices.Contains(strings.Split(d.path, "/"), "..") || strings.Contains(d.path, `\`) {
		return "", fmt.Errorf("module paths must use / and may not lead to a parent folder: %s", d.path)
	}
	var a value.Arena
	folders := []string{".", dir}
	if search, _ := a.Get(d.meta, "search"); search.Kind() == value.KindString {
		folders = []string{expand(a.Str(search), dir)}
	} else if search.Kind() == value.KindArray {
		folders = nil
		for _, folder := range a.Items(search) {
			folders = append(folders, expand(string(folder.AppendText(nil)), dir))
		}
	}
	for _, folder := range config.Search {
		folders = append(folders, expand(folder, ""))
	}
	ending := ".jq"
	if strings.HasPrefix(d.alias, "$") {
		ending = ".json"
	}
	for _, folder := range folders {
		for _, rest := range []string{"", "/jq/main", "/" + path.Base(d.path)} {
			if file := filepath.Join(folder, d.path+rest+ending); isFile(file) {
				return file, nil
			}
		}
	}
	return "", fmt.Errorf("module not found: %s", d.path)
}

func expand(folder, dir string) string {
	if rest, ok := strings.CutPrefix(folder, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if rest, ok := strings.CutPrefix(folder, "$ORIGIN/"); ok {
		return filepath.Join(Origin(), rest)
	}
	if filepath.IsAbs(folder) {
		return folder
	}
	return filepath.Join(dir, folder)
}

// Origin returns the folder of the running program.
func Origin() string {
	self, _ := os.Executable()
	return filepath.Dir(self)
}

// Describe returns what modulemeta says of a module.
func (config *Config) Describe(name string) (value.Value, error) {
	file, err := config.locate(dependency{path: name, meta: value.ObjectOf()}, config.Dir)
	if err != nil {
		return value.Value{}, err
	}
	u, _, err := readUnit(file)
	if err != nil {
		return value.Value{}, err
	}
	var a value.Arena
	var deps, defs []value.Value
	for _, d := range u.imports {
		if d.alias != "" {
			d.meta = a.Set(d.meta, "as", value.String(strings.TrimPrefix(d.alias, "$")))
		}
		d.meta = a.Set(d.meta, "is_data", value.Bool(strings.HasPrefix(d.alias, "$")))
		deps = append(deps, a.Set(d.meta, "relpath", value.String(d.path)))
	}
	for _, def := range u.defs {
		defs = append(defs, value.String(def))
	}
	return a.Set(a.Set(u.meta, "deps", value.ArrayOf(deps)), "defs", value.ArrayOf(defs)), nil
}
