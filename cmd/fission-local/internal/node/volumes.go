package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// volume is a folder of the host's, as a PersistentVolume that only the claim of one name can bind.
type volume struct{ name, dir, claim string }

var volumes = []volume{
	{nodeName, stateDir + "/volume", "fission-storage-pvc"},
	{nodeName + "-database", stateDir + "/database", "fission-database"},
}

// EnsureVolumes makes a PersistentVolume for each of the chart's claims in that namespace, which the user and group
// owner may write to. A claim that is deleted and made again gets its files back.
func EnsureVolumes(ctx context.Context, namespace string, owner int) error {
	for _, v := range volumes {
		if err := v.ensure(ctx, namespace, owner); err != nil {
			return fmt.Errorf("the volume %s: %w", v.name, err)
		}
	}
	return nil
}

func (v volume) ensure(ctx context.Context, namespace string, owner int) error {
	phase, err := kubectl(ctx, "get", "persistentvolume", v.name, "--ignore-not-found", "--output=jsonpath={.status.phase}")
	switch {
	case err != nil:
		return err
	case phase == "":
		return v.create(ctx, namespace, owner)
	case phase == "Released":
		// Without the UID of the deleted claim, the volume waits for the next of that name.
		_, err = kubectl(ctx, "patch", "persistentvolume", v.name, `--patch={"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}`)
	}
	return err
}

func (v volume) create(ctx context.Context, namespace string, owner int) error {
	// The kubelet applies no fsGroup to a hostPath.
	if err := errors.Join(os.MkdirAll(v.dir, 0o700), os.Chown(v.dir, owner, owner)); err != nil {
		return err
	}
	create := Command(ctx, "kubectl", "create", "--validate=false", "--filename=-")
	// Nothing enforces the capacity. It only has to be at least what the claim asks for.
	create.Stdin = strings.NewReader(fmt.Sprintf(`{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": %q},
		"spec": {"capacity": {"storage": "1Ti"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": %q, "type": "Directory"},
		"claimRef": {"namespace": %q, "name": %q}}}`, v.name, v.dir, namespace, v.claim))
	return subprocess.Run(create)
}
