package profile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/internal/annotation"
)

// ParseQuota reads the value of an [annotation.Quota]. The result has the names of a ResourceQuota.
func ParseQuota(text string) (corev1.ResourceList, error) { return parseOverrides(text, nil) }

func parseOverrides(text string, base corev1.ResourceList) (corev1.ResourceList, error) {
	limits := corev1.ResourceList{}
	for entry := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		name, value, _ := strings.Cut(entry, "=")
		limit, err := resource.ParseQuantity(value)
		if err != nil {
			return nil, fmt.Errorf("%q is not a resource and its limit, such as pods=50", entry)
		}
		if err := addLimit(limits, base, name, limit); err != nil {
			return nil, fmt.Errorf("%q: %w", entry, err)
		}
	}
	return limits, nil
}

// resolveQuota returns a profile's quota with the names of a ResourceQuota.
func resolveQuota(written corev1.ResourceList) (corev1.ResourceList, error) {
	if len(written) == 0 {
		return written, nil
	}
	limits := corev1.ResourceList{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if err := addLimit(limits, nil, string(name), written[name]); err != nil {
			return nil, fmt.Errorf("quota.%s: %w", name, err)
		}
	}
	return limits, nil
}

// addLimit adds the line that [lineNamed] finds.
func addLimit(limits, base corev1.ResourceList, name string, limit resource.Quantity) error {
	line, err := lineNamed(name, base)
	earlier, repeated := limits[line]
	switch {
	case err != nil:
		return err
	case limit.Sign() < 0:
		return errors.New("the limit must not be negative")
	case isCounted(line) && limit.MilliValue()%1000 != 0:
		return errors.New("the limit must be a whole number")
	case repeated && !earlier.Equal(limit):
		return fmt.Errorf("the limit of %s is also given as %s", ShortName(line), &earlier)
	}
	limits[line] = limit
	return nil
}

// QuotaOf returns the profile's quota with the namespace's overrides. With an error it returns the profile's alone.
//
// If they raise functions, the lines that each function takes from rise with it, but for those that they name too.
func (p *Profile) QuotaOf(namespace *corev1.Namespace) (corev1.ResourceList, error) {
	overrides, err := parseOverrides(namespace.Annotations[annotation.Quota], p.Quota)
	if err != nil {
		return p.Quota, fmt.Errorf("the annotation %s: %w", annotation.Quota, err)
	}
	quota := corev1.ResourceList{}
	maps.Copy(quota, p.Quota)
	if before, limited := quota[functions]; limited && count(overrides[functions]) > count(before) {
		// The chart's _console.tpl has the same factors.
		for line, perFunction := range map[corev1.ResourceName]int64{httpTriggers: 1, packages: 2} {
			needed := perFunction * count(overrides[functions])
			if limit, limited := quota[line]; limited && count(limit) < needed {
				quota[line] = quantity(needed)
			}
		}
	}
	maps.Copy(quota, overrides)
	return quota, nil
}

// count caps a limit far above what a cluster can hold, so that no sum of such overflows.
func count(limit resource.Quantity) int64 { return int64(min(limit.AsApproximateFloat64(), 1e14)) }

func quantity(count int64) resource.Quantity { return *resource.NewQuantity(count, resource.DecimalSI) }
