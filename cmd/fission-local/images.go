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
	pause, bundle, fetcher, hello, database image.Image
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
	group.Go(func() (err error) { set.fetcher, err = sources.Program("fetcher", "fission-agent"); return err })
	group.Go(func() (err error) { set.hello, err = sources.Program("hello", "hello-server"); return err })
	group.Go(func() (err error) { set.database, err = sources.PostgreSQL(ctx); return err })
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
	// With --no-chart, the bundle was not built and has no name.
	missing := slices.DeleteFunc(append(s.All(), s.bundle, s.fetcher, s.hello, s.database), func(img image.Image) bool {
		return img.Name == "" || slices.Contains(present, img.Reference())
	})
	if len(missing) == 0 {
		return nil
	}
	for _, img := range missing {
		fmt.Println("   ", img.Reference())
	}
	archive := image.Archive(missing...)
	_, err = node.Import(ctx, archive)
	return errors.Join(err, archive.Close())
}
