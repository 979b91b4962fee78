package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agent/ziparchive"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Result is what a build command has left at $DEPLOY_PKG: a folder or a file.
type Result struct {
	IsFolder bool

	root     *os.Root
	name     string
	maxBytes int64
}

// FindResult returns the result that has that name in the root. Its archive is limited to maxBytes, if that is positive.
func FindResult(root *os.Root, name string, maxBytes int64) (Result, error) {
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Result{}, invalid(`the build command succeeded, but left nothing at $DEPLOY_PKG; have it put the result there, as with: cp -r "$SRC_PKG" "$DEPLOY_PKG"`)
	case err != nil:
		return Result{}, err
	case info.Mode().Type() == fs.ModeSymlink:
		return Result{}, invalid("$DEPLOY_PKG is a symbolic link; have the build command copy or move the result there")
	case !info.IsDir() && !info.Mode().IsRegular():
		return Result{}, invalid("$DEPLOY_PKG is neither a file nor a folder")
	}
	return Result{IsFolder: info.IsDir(), root: root, name: name, maxBytes: maxBytes}, nil
}

// Reusable reports whether the build command has recorded dependencies that a later build could take from the result.
func (r Result) Reusable() bool {
	info, err := r.root.Lstat(path.Join(r.name, agentapi.DependencyRecord))
	return err == nil && info.Mode().IsRegular()
}

// Walk is the result's [tree.Source].
func (r Result) Walk(ctx context.Context, visit tree.Visitor) error {
	err := tree.Walk(r.root, r.name, r.maxBytes)(ctx, visit)
	if agentapi.HasCode(err, agentapi.InvalidBuild) {
		return fmt.Errorf("the build's result at $DEPLOY_PKG cannot be packed: %w", err)
	}
	return err
}

// Zip packs the result into an empty file, and returns the zip's size.
func (r Result) Zip(ctx context.Context, to *os.File) (int64, error) {
	size, err := ziparchive.Pack(ctx, r.Walk, to)
	if err == nil && r.maxBytes > 0 && size > r.maxBytes {
		return 0, invalid("the zip of the build's result is larger than the limit of %s", failure.Size(r.maxBytes))
	}
	return size, err
}

// Open returns a result that is to be stored as it is, and its size.
func (r Result) Open(ctx context.Context) (*os.File, int64, error) {
	if r.IsFolder {
		return nil, 0, invalid("$DEPLOY_PKG is a folder, but the Environment has keeparchive, so the result must be one file, such as a jar; " +
			"have the build command write that file to $DEPLOY_PKG, or turn keeparchive off")
	}
	// The walk checks that the file can be read, and is within the limit.
	var size int64
	err := r.Walk(ctx, func(entry tree.Entry, _ io.Reader) error {
		size = entry.Size
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	file, err := r.root.OpenFile(r.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, size, err
}
