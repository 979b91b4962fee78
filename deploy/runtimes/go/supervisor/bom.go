package main

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const bom = "\ufeff"

// withoutBOMs returns the path of a PHP package in which no source starts with a byte order mark, which PHP would print.
// That is a copy if need be, because the package may be read-only.
func withoutBOMs(codePath string) (string, error) {
	var marked []string
	err := filepath.WalkDir(codePath, func(file string, entry fs.DirEntry, err error) error {
		isSource := file == codePath || slices.Contains([]string{".php", ".phtml", ".inc"}, filepath.Ext(file))
		if err == nil && isSource && entry.Type().IsRegular() && startsWithBOM(file) {
			marked = append(marked, file)
		}
		return err
	})
	if err != nil || len(marked) == 0 {
		return codePath, err
	}
	scratch, err := os.MkdirTemp("", "function")
	if err != nil {
		return "", err
	}
	clean := filepath.Join(scratch, filepath.Base(codePath))
	if marked[0] != codePath {
		if err := os.CopyFS(clean, os.DirFS(codePath)); err != nil {
			return "", err
		}
	}
	for _, file := range marked {
		code, readErr := os.ReadFile(file)
		name, relErr := filepath.Rel(codePath, file)
		if err := errors.Join(readErr, relErr); err != nil {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(clean, name), bytes.TrimPrefix(code, []byte(bom)), 0o600); err != nil { //nolint:gosec // The name comes from the walk.
			return "", err
		}
	}
	return clean, nil
}

// startsWithBOM leaves it to PHP to report a file that cannot be read.
func startsWithBOM(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(bom))))
	return string(start) == bom
}
