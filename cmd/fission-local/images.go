package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fission-mt/fission-mt/cmd/fission-local/internal/node"
	"github.com/fission-mt/fission-mt/internal/image"
)

type imageSet struct {
	image.Languages
	pause, bundle, fetcher, hello image.Image
}

func buildImages(ctx context.Context, c checkout, withBundle bool) (imageSet, error) {
	sources, err := image.In(string(c))
	if err != nil {
		return imageSet{}, err
	}
	var set imageSet
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { set.Languages, err = sources.Languages(ctx); return err })
	group.Go(func() (err error) { set.pause, err = sources.Program("pause", "pause"); return err })
	group.Go(func() (err error) { set.fetcher, err = sources.Program("fetcher", "fetcher"); return err })
	group.Go(func() (err error) { set.hello, err = sources.Program("hello", "hello-server"); return err })
	if withBundle {
		group.Go(func() (err error) { set.bundle, err = sources.Program("fission-bundle", "fission-bundle"); return err })
	}
	err = group.Wait()
	return set, err
}

func (s imageSet) load(ctx context.Context) error {
	present, err := node.Images(ctx)
	if err != nil {
		return err
	}
	for _, img := range append(s.All(), s.bundle, s.fetcher, s.hello) {
		// With --no-chart, the bundle was not built and has no name.
		if img.Name == "" || slices.Contains(present, img.Reference()) {
			continue
		}
		fmt.Println("   ", img.Reference())
		archive := img.Archive()
		_, err := node.Import(ctx, archive)
		if err := errors.Join(err, archive.Close()); err != nil {
			return err
		}
	}
	return nil
}
