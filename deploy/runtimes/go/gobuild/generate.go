package main

import (
	"embed"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/layout"
)

//go:embed serve/*.go
var serveSource embed.FS

// serveName is what package serve is called in a function's module.
const serveName = "fissionserve"

const mainTemplate = `package main

import fissionserve %q

func main() {
	fissionserve.Main(fissionserve.Symbols{
%s	})
}
`

// addMain makes a program of the workspace's top package. The entry point belongs to the function, not to the package,
// so the program holds all that one could name.
func addMain(w *workspace, module string) error {
	files, err := sourceFiles(w.dir)
	if err != nil {
		return err
	}
	var table strings.Builder
	listed := map[string]bool{"_": true}
	for _, file := range files {
		names, err := prepare(file)
		if err != nil {
			return err
		}
		for _, name := range names {
			if !listed[name] {
				listed[name] = true
				fmt.Fprintf(&table, "\t\t%q: %[1]s,\n", name)
			}
		}
	}
	if table.Len() == 0 {
		return errors.New("package main has no handler; declare func Handler(w http.ResponseWriter, r *http.Request)")
	}
	servePackage := module + "/" + serveName
	if err := tieOutput(w, servePackage); err != nil {
		return err
	}
	serve, err := fs.Sub(serveSource, "serve")
	if err != nil {
		return err
	}
	return errors.Join(
		os.CopyFS(filepath.Join(w.dir, serveName), serve),
		os.WriteFile(filepath.Join(w.dir, "fission_main.go"), fmt.Appendf(nil, mainTemplate, servePackage, table.String()), 0o600),
	)
}

// sourceFiles lists the files that the compiler will read.
func sourceFiles(dir string) ([]string, error) {
	platform := build.Default
	platform.CgoEnabled = false
	var files []string
	for _, name := range layout.Names(dir) {
		if filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file := filepath.Join(dir, name)
		if err := layout.CheckEncoding(file, name); err != nil {
			return nil, err
		}
		// The parser reports a file that does not scan, and with its line.
		if matches, err := platform.MatchFile(dir, name); matches || err != nil {
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no .go file is at the top of the source, which holds: %s", layout.Summary(dir))
	}
	return files, nil
}

// prepare renames a file's own main function, and returns the names of what could be handlers.
func prepare(file string) ([]string, error) {
	code, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, file, code, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	if syntax.Name.Name != "main" {
		return nil, fmt.Errorf("%s: a function is in package main, not %s", positions.Position(syntax.Name.Pos()), syntax.Name.Name)
	}
	for _, imported := range syntax.Imports {
		if imported.Path.Value == `"C"` {
			return nil, fmt.Errorf("%s: this builder has no cgo", positions.Position(imported.Pos()))
		}
	}
	var names []string
	for _, declaration := range syntax.Decls {
		function, isFunction := declaration.(*ast.FuncDecl)
		switch {
		case !isFunction:
			names = append(names, exportedVariables(declaration)...)
		case function.Recv != nil || function.Type.TypeParams != nil || function.Name.Name == "init":
		case function.Name.Name == "main":
			renamed := slices.Insert(code, positions.Position(function.Name.Pos()).Offset, []byte("fissionUnused_")...)
			if err := os.WriteFile(file, renamed, 0o600); err != nil { //nolint:gosec // The file is in the workspace.
				return nil, err
			}
		default:
			names = append(names, function.Name.Name)
		}
	}
	return names, nil
}

func exportedVariables(declaration ast.Decl) (names []string) {
	if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.VAR {
		for _, spec := range group.Specs {
			for _, name := range spec.(*ast.ValueSpec).Names {
				if name.IsExported() {
					names = append(names, name.Name)
				}
			}
		}
	}
	return names
}
