// Package exporter writes one tenant to a file. It changes nothing in the cluster.
package exporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/exportfile"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/remote"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
)

// Result is what the operator is told.
type Result struct {
	// Contents counts what the file holds.
	Contents string
	// LeftOut is what the tenant refers to, and the file does not hold.
	LeftOut []string
	// Unchecked are the archives that were taken although they may be another tenant's.
	Unchecked []string
}

// downloader is the part of [remote.Storage] that an export needs.
type downloader interface {
	Download(ctx context.Context, address, checksum string, to *os.File) error
}

// Export leaves no file unless it succeeds.
func Export(ctx context.Context, c *remote.Cluster, name, path string) (Result, error) {
	namespace, err := c.Kube.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return Result{}, err
	}
	if namespace.DeletionTimestamp != nil {
		return Result{}, fmt.Errorf("the namespace %s is being deleted", name)
	}
	all, err := c.List(ctx, name, tenant.Kinds...)
	if err != nil {
		return Result{}, err
	}
	storage := c.Storage(name)
	defer storage.Close()
	e := export{settings: c.Settings, storage: storage, tenant: tenant.Of(namespace, !c.Tenancy.Wants(namespace))}
	err = e.write(ctx, all, path)
	return e.Result, err
}

type export struct {
	Result
	settings remote.Settings
	storage  downloader
	tenant   tenant.Tenant
}

// write takes all objects of the namespace.
func (e *export) write(ctx context.Context, all []tenant.Object, path string) error {
	objects := e.choose(all)
	if e.tenant.Suspended && !e.tenant.Console && len(objects) == 0 {
		return fmt.Errorf("the namespace %s is no tenant, and has none of Fission's objects", e.tenant.Name)
	}
	// What an import would refuse must show now, while the tenant still exists.
	problems := []error{e.tenant.Validate()}
	for _, object := range objects {
		problems = append(problems, tenant.Validate(object, e.tenant.Name))
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("no import would take this; mend or delete it first:\n%w", err)
	}

	file, err := exportfile.Create(path, e.tenant)
	if err != nil {
		return err
	}
	defer file.Discard()
	for _, object := range objects {
		if err := file.AddObject(tenant.Portable(object)); err != nil {
			return err
		}
	}
	if err := e.addArchives(ctx, file, objects, filepath.Dir(path)); err != nil {
		return err
	}
	e.Contents = tenant.Count(objects) + ", " + file.Manifest.CountArchives()
	return file.Commit()
}

// choose returns Fission's objects, the Secrets and ConfigMaps that they use, and the console's secrets and roster, the oldest first.
func (e *export) choose(all []tenant.Object) (chosen []tenant.Object) {
	all = slices.DeleteFunc(slices.Clone(all), func(object tenant.Object) bool { return object.GetDeletionTimestamp() != nil })
	byID := map[tenant.ID]tenant.Object{}
	for _, object := range all {
		byID[tenant.IDOf(object)] = object
	}
	wanted := sets.New[tenant.ID]()
	for _, object := range all {
		id := tenant.IDOf(object)
		if slices.Contains(tenant.FissionKinds, id.Kind) || id.Kind == tenant.Secrets && tenant.MadeByConsole(object) || tenant.IsRoster(object) {
			wanted.Insert(id)
		}
		for _, used := range tenant.Uses(object) {
			switch {
			case byID[used] == nil:
				e.leaveOut("%s names the %s %.300q, which does not exist.", id, used.Kind.Name, used.Name)
			case tenant.IsPlatforms(byID[used]):
				e.leaveOut("%s names %s, which is Fission's or Kubernetes' own.", id, used)
			default:
				wanted.Insert(used)
			}
		}
	}
	chosen = slices.DeleteFunc(all, func(object tenant.Object) bool { return !wanted.Has(tenant.IDOf(object)) })
	slices.SortStableFunc(chosen, func(a, b tenant.Object) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
	})
	return chosen
}

func (e *export) leaveOut(format string, args ...any) {
	e.LeftOut = append(e.LeftOut, fmt.Sprintf(format, args...))
}

// addArchives downloads each to a scratch file first, since a download may have to begin again. That is in the export's
// directory, as the system's may be in memory.
func (e *export) addArchives(ctx context.Context, file *exportfile.Writer, objects []tenant.Object, dir string) error {
	scratch, err := os.CreateTemp(dir, ".archive-*")
	if err != nil {
		return err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()

	added := sets.New[string]()
	for _, object := range objects {
		if tenant.KindOf(object) != tenant.Packages {
			continue
		}
		id := tenant.IDOf(object)
		if image, _, _ := unstructured.NestedString(object.Object, "spec", "deployment", "oci", "image"); image != "" {
			e.leaveOut("%s has its code in the image %.300q.", id, image)
		}
		for _, archive := range []string{"source", "deployment"} {
			address := tenant.URL(object, archive)
			if address == "" || added.Has(address) {
				continue
			}
			if !e.settings.IsStored(address) {
				e.leaveOut("%s has its %s at %.300q.", id, archive, withoutCredentials(address))
				continue
			}
			checksum, _, _ := unstructured.NestedString(object.Object, "spec", archive, "checksum", "sum")
			if err := e.storage.Download(ctx, address, checksum, scratch); err != nil {
				return fmt.Errorf("the %s archive of %s: %w", archive, id, err)
			}
			if _, err := scratch.Seek(0, io.SeekStart); err != nil {
				return err
			}
			if err := file.AddArchive(address, scratch); err != nil {
				return err
			}
			added.Insert(address)
			// For a namespace that is no tenant, the storage service opens any unscoped archive.
			if e.tenant.Suspended && !isScoped(address) {
				e.Unchecked = append(e.Unchecked, fmt.Sprintf("The %s archive of %s.", archive, id))
			}
		}
	}
	return nil
}

// isScoped goes by the id, which is all of the URL that the storage service gets. The rest is a tenant's text.
func isScoped(address string) bool {
	parsed, err := url.Parse(strings.TrimSpace(address))
	return err == nil && slices.Contains(strings.Split(path.Clean(parsed.Query().Get("id")), "/"), "_tenant_")
}

// withoutCredentials leaves out the parts of a URL that may hold a password or a token.
func withoutCredentials(address string) string {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return "a malformed URL"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}
