// Package page serves the console's web page, which is a client of the API like any other.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzhttp"
)

// `make editor` adds static/editor, which is not ours and so not in the repository.
//
//go:embed static
var static embed.FS

const (
	basePath = "/console/"
	// Trusted Types with no policy make every way of parsing a string as HTML or script throw.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
		"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

// HasEditor is false in a binary that was built without `make editor`, whose page edits code in a plain text area.
func HasEditor() bool {
	_, err := fs.Stat(static, "static/editor/codemirror.js")
	return err == nil
}

// Register adds a route for each of the page's files, and the one to which an issuer's login page leads back.
func Register(mux *http.ServeMux) error {
	mux.Handle("GET /{$}", http.RedirectHandler(basePath, http.StatusFound))
	mux.HandleFunc("GET "+callbackPath, callback)
	return fs.WalkDir(static, "static", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := static.ReadFile(path)
		route := strings.TrimPrefix(path, "static/")
		if route == "index.html" {
			route = "{$}"
		}
		mux.Handle("GET "+basePath+route, gzhttp.GzipHandler(file(entry.Name(), content)))
		return err
	})
}

func file(name string, content []byte) http.HandlerFunc {
	tag := fmt.Sprintf(`W/"%.16x"`, sha256.Sum256(content))
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		// The names stay the same from release to release, so a browser must ask each time.
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
