package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// translateValues drops the values that name upstream's images, and its tenancy mode, which labels replace.
// It spells out the plain HTTP that a bare S3 host means to stock Fission.
func translateValues(in io.Reader, out io.Writer) error {
	text, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	// Taking it for no values would turn authentication off and swap the storage.
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the input is empty, which that of `helm get values` is only if it failed")
	}
	var values map[string]any
	if err := yaml.Unmarshal(text, &values); err != nil {
		return fmt.Errorf("the input is not the output of `helm get values --output yaml`: %w", err)
	}
	if values == nil {
		values = map[string]any{}
	}
	// The first is the heading of Helm's default output.
	for _, path := range []string{"USER-SUPPLIED VALUES", "repository", "image", "imageTag", "fetcher.repository", "fetcher.image", "fetcher.imageTag", "tenancy.mode"} {
		unstructured.RemoveNestedField(values, strings.Split(path, ".")...)
	}
	endpointPath := []string{"persistence", "s3", "endPoint"}
	if endpoint, _, _ := unstructured.NestedString(values, endpointPath...); meansPlainHTTP(endpoint) {
		if err := unstructured.SetNestedField(values, "http://"+endpoint, endpointPath...); err != nil {
			return err
		}
	}
	text, err = yaml.Marshal(values)
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return err
}
