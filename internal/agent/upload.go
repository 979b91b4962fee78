package agent

import (
	"context"
	"os"
	"slices"

	"github.com/fission-mt/fission-mt/internal/agent/build"
	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/registry"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// upload stores or publishes a build's result, and then deletes it, unless another try could succeed.
func (a *agent) upload(ctx context.Context, request agentapi.UploadRequest) (any, error) {
	if err := checkFilename(request.Filename); err != nil {
		return nil, err
	}
	uploaded, err := a.deliver(ctx, request)
	if err == nil || agentapi.HasCode(err, agentapi.InvalidBuild) || agentapi.HasCode(err, agentapi.Refused) {
		// This removes all that it can. The rest is in folders that only the builder's user can change.
		_ = a.code.root.RemoveAll(request.Filename)
	}
	return uploaded, err
}

func (a *agent) deliver(ctx context.Context, request agentapi.UploadRequest) (agentapi.UploadResult, error) {
	var uploaded agentapi.UploadResult
	result, err := build.FindResult(a.code.root, request.Filename, a.MaxBytes)
	if err != nil {
		return uploaded, err
	}
	uploaded.Reusable = result.Reusable()
	if request.Push != nil {
		uploaded.Archive.Image, err = a.push(ctx, result, *request.Push)
		if err == nil || !request.Push.FallBack || ctx.Err() != nil {
			return uploaded, err
		}
		uploaded.PushError = failure.Report(err, maxReplyErrorBytes).Message
	}
	uploaded.Archive, err = a.store(ctx, result, request)
	return uploaded, err
}

func (a *agent) push(ctx context.Context, result build.Result, to agentapi.Push) (image *agentapi.Image, err error) {
	if !result.IsFolder {
		return nil, failure.New(agentapi.InvalidBuild, "$DEPLOY_PKG is one file, and only a folder can be published as an image")
	}
	client := registry.Client{InsecureHosts: slices.Concat(a.InsecureRegistries, to.InsecureHosts), Secrets: to.Secrets, Timeouts: a.Policy.Push}
	err = a.withSpool(func(spool *os.File) error {
		image, err = client.Push(ctx, result.Walk, to, spool)
		return err
	})
	return image, err
}

func (a *agent) store(ctx context.Context, result build.Result, request agentapi.UploadRequest) (stored agentapi.Archive, err error) {
	if request.KeepArchive {
		file, size, err := result.Open(ctx)
		if err != nil {
			return stored, err
		}
		defer file.Close()
		return a.transfers.Upload(ctx, request.StorageURL, file, size)
	}
	err = a.withSpool(func(spool *os.File) error {
		size, err := result.Zip(ctx, spool)
		if err == nil {
			stored, err = a.transfers.Upload(ctx, request.StorageURL, spool, size)
		}
		return err
	})
	return stored, err
}

// withSpool lends an empty file on the volume.
func (a *agent) withSpool(use func(*os.File) error) error {
	work, err := a.code.newScratch()
	if err != nil {
		return err
	}
	defer work.remove()
	spool, err := work.createFile(archiveName)
	if err != nil {
		return err
	}
	defer spool.Close()
	return use(spool)
}
