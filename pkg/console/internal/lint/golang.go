package lint

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"regexp"
	"strings"
)

// maxGoNesting keeps the console's stack small: go/parser itself allows 100,000 levels.
const maxGoNesting = 1000

// parseGo lists what the builder offers as handlers: the functions and exported variables of package main.
func parseGo(content []byte) report {
	if nestsTooDeeply(content) {
		return report{Error: "the file is nested too deeply to parse"}
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", content, parser.SkipObjectResolution)
	if list, found := errors.AsType[scanner.ErrorList](err); found {
		return report{Error: list[0].Msg, Line: list[0].Pos.Line}
	} else if err != nil {
		return report{Error: err.Error()}
	}

	var found report
	if file.Name.Name != "main" {
		return found
	}
	for _, declaration := range file.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			if name := declaration.Name.Name; declaration.Recv == nil && declaration.Type.TypeParams == nil && name != "main" && name != "init" {
				found.Functions = append(found.Functions, name)
				if isHandlerType(declaration.Type) {
					found.Defined = append(found.Defined, name)
				} else {
					found.Values = append(found.Values, name)
				}
			}
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				if variables, isValue := spec.(*ast.ValueSpec); isValue && declaration.Tok == token.VAR {
					addVariables(&found, variables)
				}
			}
		}
	}
	return found
}

func addVariables(found *report, variables *ast.ValueSpec) {
	for i, name := range variables.Names {
		if !name.IsExported() {
			continue
		}
		found.Functions = append(found.Functions, name.Name)
		if i < len(variables.Values) {
			if _, isLiteral := variables.Values[i].(*ast.BasicLit); isLiteral {
				found.Values = append(found.Values, name.Name)
			}
		}
	}
}

// handlerParameters matches the types of a handler's parameters, under whatever names their packages are imported.
var handlerParameters = regexp.MustCompile(`^((\w+\.)?Context,)?(\w+\.)?ResponseWriter,\*(\w+\.)?Request,$`)

func isHandlerType(function *ast.FuncType) bool {
	var parameters strings.Builder
	for _, field := range function.Params.List {
		parameters.WriteString(strings.Repeat(types.ExprString(field.Type)+",", min(max(len(field.Names), 1), 2)))
	}
	return function.Results.NumFields() == 0 && handlerParameters.MatchString(parameters.String())
}

// nestsTooDeeply counts open brackets, and runs such as **T or [][]T, which the parser also recurses on.
func nestsTooDeeply(content []byte) bool {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(content)), content, nil, 0)
	for depth, run := 0, 0; depth+run <= maxGoNesting; {
		_, kind, _ := tokens.Scan()
		switch kind {
		case token.EOF:
			return false
		case token.LPAREN, token.LBRACK, token.LBRACE:
			depth++
		case token.RPAREN, token.RBRACK, token.RBRACE:
			depth = max(depth-1, 0)
		}
		run++
		if kind.IsLiteral() || kind == token.COMMA || kind == token.SEMICOLON {
			run = 0
		}
	}
	return true
}
