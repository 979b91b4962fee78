package main

import (
	"io"
	"os"
	"path/filepath"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// output is stdout, with a copy in the file from which Fission shows a build's log while it runs.
type output struct{ log *os.File }

// openOutput does without the copy if it cannot be made, since the builder reports all of stdout in the end.
func openOutput(source string) io.Writer {
	if !filepath.IsAbs(source) {
		return os.Stdout
	}
	log, err := os.OpenFile(source+agentapi.LogSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644) //nolint:gosec // The agent may run as another user.
	if err != nil {
		return os.Stdout
	}
	return output{log}
}

func (o output) Write(text []byte) (int, error) {
	_, _ = o.log.Write(text)
	return os.Stdout.Write(text)
}
