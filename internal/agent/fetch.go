package agent

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/fission-mt/fission-mt/internal/agent/build"
	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/registry"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agent/ziparchive"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// The names in a fetch's scratch folder.
const (
	archiveName = "archive"
	treeName    = "tree"
)

// fetchSource puts a Package's source where the builder expects it.
func (a *agent) fetchSource(ctx context.Context, request agentapi.FetchRequest) (any, error) {
	if err := a.fetch(ctx, request.Archive, request.Filename, false); err != nil {
		return nil, err
	}
	err := build.PrepareScript(a.code.root, request.Filename, request.Command)
	if err != nil {
		// No build will follow, and so nobody else will clean up.
		_ = a.code.root.RemoveAll(request.Filename)
	}
	return nil, err
}

// fetch gives the code in an archive that name in the code volume. The name appears only once the code is whole.
func (a *agent) fetch(ctx context.Context, archive agentapi.Archive, name string, keepArchive bool) error {
	if err := checkFilename(name); err != nil || a.code.has(name) {
		return err
	}
	work, err := a.code.newScratch()
	if err != nil {
		return err
	}
	defer work.remove()

	finished := treeName
	if archive.Image != nil {
		err = a.pull(ctx, *archive.Image, work)
	} else {
		finished, err = a.fetchFile(ctx, archive, keepArchive, work)
	}
	if err != nil {
		return err
	}
	return a.code.publish(work.path(finished), name)
}

func (a *agent) pull(ctx context.Context, image agentapi.Image, work scratch) error {
	client := registry.Client{InsecureHosts: a.InsecureRegistries, Secrets: image.PullSecrets, Timeouts: a.Policy.Foreign}
	return a.writeTree(work, func(to *tree.Writer) error { return client.Pull(ctx, image, to) })
}

// fetchFile gets a literal or a URL, and unpacks it if it is a zip. It returns the code's name in the scratch folder.
func (a *agent) fetchFile(ctx context.Context, archive agentapi.Archive, keepArchive bool, work scratch) (string, error) {
	file, err := work.createFile(archiveName)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if err := a.save(ctx, archive, file); err != nil {
		return "", err
	}

	head := make([]byte, ziparchive.HeadBytes)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	if keepArchive || !ziparchive.Is(head[:n]) {
		return archiveName, file.Chmod(tree.Mode(0, head[:n]))
	}
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	return treeName, a.writeTree(work, func(to *tree.Writer) error { return ziparchive.Unpack(ctx, file, info.Size(), to) })
}

func (a *agent) save(ctx context.Context, archive agentapi.Archive, to *os.File) error {
	switch {
	case a.MaxBytes > 0 && int64(len(archive.Literal)) > a.MaxBytes:
		return failure.New(agentapi.InvalidArchive, "the Package's literal is larger than the limit of %s", failure.Size(a.MaxBytes))
	case len(archive.Literal) > 0:
		_, err := to.Write(archive.Literal)
		return err
	case archive.URL != "":
		return a.transfers.Download(ctx, archive, to)
	default:
		return failure.New(agentapi.InvalidArchive, "the Package's archive is empty: it has no literal, URL or image")
	}
}

func (a *agent) writeTree(work scratch, fill func(*tree.Writer) error) error {
	root, err := work.createFolder(treeName)
	if err != nil {
		return err
	}
	defer root.Close()
	return fill(tree.NewWriter(root, a.MaxBytes))
}
