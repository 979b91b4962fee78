package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

var (
	// printers write to the standard output. Package serve has a function of each name.
	printers = []string{"fmt.Print", "fmt.Printf", "fmt.Println"}
	// writerTakers take an io.Writer first.
	writerTakers = []string{
		"fmt.Fprint", "fmt.Fprintf", "fmt.Fprintln", "log.New", "log.SetOutput", "log/slog.NewJSONHandler", "log/slog.NewTextHandler",
		"encoding/json.NewEncoder", "io.MultiWriter", "io.WriteString",
	}
	standardStreams = []string{"os.Stdout", "os.Stderr"}
)

// tieOutput has the function's own packages print through package serve, which knows the call that a goroutine belongs to.
// Nothing else can tell, for os.Stdout is a file and cannot be replaced by a writer of ours. Each line keeps its number.
func tieOutput(w *workspace, servePackage string) error {
	files, err := w.ownCode()
	if err != nil {
		return err
	}
	for _, file := range files {
		code, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := os.WriteFile(file, tieFile(code, servePackage), 0o600); err != nil { //nolint:gosec // The file is in the workspace.
			return err
		}
	}
	return nil
}

// edit replaces a part of a file, which may be empty.
type edit struct {
	from, to token.Pos
	text     string
}

// tieFile leaves it to the compiler to report code that does not parse.
func tieFile(code []byte, servePackage string) []byte {
	syntax, err := parser.ParseFile(token.NewFileSet(), "", code, 0)
	if err != nil {
		return code
	}
	imports := importsOf(syntax)
	var edits []edit
	ast.Inspect(syntax, func(node ast.Node) bool {
		call, isCall := node.(*ast.CallExpr)
		if !isCall {
			return true
		}
		switch callee := imports.resolve(call.Fun); {
		case slices.Contains(printers, callee):
			qualifier := call.Fun.(*ast.SelectorExpr).X.(*ast.Ident)
			// The second edit keeps the import in use.
			edits = append(edits, edit{qualifier.Pos(), qualifier.End(), serveName}, edit{syntax.FileEnd, syntax.FileEnd, "\nvar _ " + qualifier.Name + ".Stringer"})
		case slices.Contains(writerTakers, callee) && len(call.Args) > 0 && slices.Contains(standardStreams, imports.resolve(call.Args[0])):
			stream := call.Args[0]
			edits = append(edits, edit{stream.Pos(), stream.Pos(), serveName + ".Tie("}, edit{stream.End(), stream.End(), ")"})
		}
		return true
	})
	if len(edits) == 0 {
		return code
	}
	edits = append(edits, edit{syntax.Name.End(), syntax.Name.End(), fmt.Sprintf("; import %s %q", serveName, servePackage)})
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var tied []byte
	done := syntax.FileStart
	for _, e := range edits {
		tied = append(append(tied, code[done-syntax.FileStart:e.from-syntax.FileStart]...), e.text...)
		done = e.to
	}
	return append(tied, code[done-syntax.FileStart:]...)
}

// imports has the paths of a file's imports by name.
type imports map[string]string

func importsOf(file *ast.File) imports {
	paths := imports{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
		if spec.Name != nil {
			paths[spec.Name.Name] = imported
		} else if !strings.Contains(imported, ".") {
			// Only in the standard library does the path tell the name.
			paths[path.Base(imported)] = imported
		}
	}
	return paths
}

// resolve returns path.Name for a name from an imported package, and else nothing.
func (i imports) resolve(expression ast.Expr) string {
	selector, isSelector := expression.(*ast.SelectorExpr)
	if !isSelector {
		return ""
	}
	// Obj is set if a declaration in the file hides the import.
	if qualifier, isName := selector.X.(*ast.Ident); isName && qualifier.Obj == nil {
		return i[qualifier.Name] + "." + selector.Sel.Name
	}
	return ""
}
