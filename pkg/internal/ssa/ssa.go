// Package ssa creates or updates an object by server-side apply. It always makes a request, so callers first
// compare the object that they want with the one in their cache.
package ssa

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Client is the part of a generated or dynamic client that [Apply] needs.
type Client[T any] interface {
	Patch(ctx context.Context, name string, pt types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error)
}

// Apply gives the object the fields of wanted, whoever set them before, and returns it as it is stored. Fields that
// the same manager applied earlier and wanted lacks go away. Wanted needs a TypeMeta unless its kind is built in.
//
// Current is the object as the caller last saw it. If it is nil, the object is created unless it exists. Otherwise
// Apply fails if the object has changed or gone since then, so a stale cache neither undoes a change nor brings a
// deleted object back.
//
// Server-side apply leaves alone what others have added, which is wrong for some fields. Say that someone adds a key
// to our Secret, or that an earlier release wrote a key with an update and we no longer want it. Either key belongs
// to another field manager, and no apply of ours would remove it. So the caller names the fields that are ours alone,
// such as "data" or "spec.ports", as exclusive, and Apply overwrites each as a whole with a JSON patch. That takes a
// second request, except where current is nil and the apply alone has left them as wanted.
//
// Taking the fields over in managedFields, as client-go's csaupgrade does, would not do. That write leaves the
// drifted values in place, so an admission policy that forbids them refuses it.
func Apply[T tenancy.Object](ctx context.Context, client Client[T], manager string, current, wanted T, exclusive ...string) (T, error) {
	var none T
	content, err := toUnstructured(wanted)
	if err != nil {
		return none, err
	}
	w := writer[T]{client: client, manager: manager, wanted: content, exclusive: exclusive}
	switch {
	case len(exclusive) == 0:
		return w.apply(ctx, current)
	case current != none:
		// In this order, so that a digest in an annotation is stored only once the fields that it stands for are.
		return w.overwriteAndApply(ctx, current)
	}

	applied, applyErr := w.apply(ctx, none)
	if applyErr == nil && !w.hasExclusiveFields(applied) {
		// The version that the apply returned is no precondition either, since a controller may answer that write at once.
		return w.overwrite(ctx, none)
	}
	if !apierrors.IsInvalid(applyErr) {
		return applied, applyErr
	}
	// It may be only the merge with an existing object that is invalid, such as two ports of the same name.
	applied, err = w.overwriteAndApply(ctx, none)
	if apierrors.IsNotFound(err) {
		return none, applyErr
	}
	return applied, err
}

// writer makes the requests of one call of [Apply]. Each fails unless the stored object is still current, if that is not nil.
type writer[T tenancy.Object] struct {
	client    Client[T]
	manager   string
	wanted    *unstructured.Unstructured
	exclusive []string
}

func (w writer[T]) apply(ctx context.Context, current T) (T, error) {
	var none T
	if current != none {
		// The API server checks the version only if the object exists. It is the UID that keeps it from creating one.
		w.wanted.SetUID(current.GetUID())
		w.wanted.SetResourceVersion(current.GetResourceVersion())
	}
	return w.patch(ctx, types.ApplyPatchType, w.wanted.Object, new(true))
}

func (w writer[T]) overwrite(ctx context.Context, current T) (T, error) {
	var none T
	var operations []map[string]any
	set := func(field string, value any) {
		operations = append(operations, map[string]any{"op": "add", "path": "/" + strings.ReplaceAll(field, ".", "/"), "value": value})
	}
	if current != none {
		set("metadata.resourceVersion", current.GetResourceVersion())
	}
	for _, field := range w.exclusive {
		// A field that wanted lacks is nil, which clears it.
		set(field, valueOf(w.wanted, field))
	}
	return w.patch(ctx, types.JSONPatchType, operations, nil)
}

func (w writer[T]) overwriteAndApply(ctx context.Context, current T) (T, error) {
	overwritten, err := w.overwrite(ctx, current)
	if err != nil {
		return overwritten, err
	}
	return w.apply(ctx, overwritten)
}

// hasExclusiveFields reports whether the object's exclusive fields are exactly as wanted.
func (w writer[T]) hasExclusiveFields(object T) bool {
	stored, err := toUnstructured(object)
	return err == nil && !slices.ContainsFunc(w.exclusive, func(field string) bool {
		return !reflect.DeepEqual(valueOf(stored, field), valueOf(w.wanted, field))
	})
}

// valueOf returns nil if the object lacks the field.
func valueOf(object *unstructured.Unstructured, field string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(field, ".")...)
	return value
}

// notInYAML matches the characters that JSON may hold as they are, and YAML only escaped. The API server reads an
// apply patch as YAML, and a tenant's annotation can hold any character.
var notInYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{fffe}\x{ffff}]`)

func (w writer[T]) patch(ctx context.Context, patchType types.PatchType, patch any, force *bool) (T, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		var none T
		return none, err
	}
	body = notInYAML.ReplaceAllFunc(body, func(character []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, []rune(string(character))[0])
	})
	return w.client.Patch(ctx, w.wanted.GetName(), patchType, body, metav1.PatchOptions{FieldManager: w.manager, Force: force})
}

// toUnstructured returns a copy of the object with its kind, and without the empty status that a Go struct has.
func toUnstructured(object runtime.Object) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	content := &unstructured.Unstructured{Object: fields}
	if content.GetKind() == "" {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return nil, err
		}
		content.SetGroupVersionKind(kinds[0])
	}
	return content, nil
}
