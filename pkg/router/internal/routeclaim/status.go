package routeclaim

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// A claim is stored in its trigger's status, because that is the one part of a trigger which a tenant can neither
// write nor wipe, and because the write that makes the route ready then stores its claim too. An annotation could be
// forged, and would be lost to `kubectl replace`. A second object would take a second write before the route is served.
//
// Upstream's CRD allows nothing in a status but conditions, so a claim is two of them. RouteClaimed tells people whether
// the trigger has one. The other has the version in its type, and the claim in its reason, which is the field of a
// condition that is meant for programs:
//
//	type:   fission.io/route-claim.v2
//	reason: Claim,extent:exact,path:_2Fshop_2Fpay,since:1767323045000000006,End
//
// A reason may hold only letters, digits and "_,:", so any other byte of a value is written as "_" and two hexadecimal
// digits. It may have only 1024 of them, so a very long claim goes on in further conditions, whose types end in "-2",
// "-3" and so on.
const (
	summaryType = "RouteClaimed"
	dataType    = "fission.io/route-claim.v2"

	// These keep a reason valid wherever the claim is cut, since it must begin with a letter and not end in "," or ":".
	partPrefix, partSuffix = "Claim,", ",End"
	maxPart                = 1024 - len(partPrefix) - len(partSuffix)
)

// conditions returns the status of a trigger that has the claim.
func (c claim) conditions() []metav1.Condition {
	summary := status.Condition(summaryType, true, "Claimed",
		"the trigger has kept its path from other namespaces since "+c.Since.UTC().Format(time.RFC3339))
	if c.messageV1 != "" {
		summary.Message = c.messageV1
	}
	conditions := []metav1.Condition{summary}
	for part := range slices.Chunk([]byte(c.encode()), maxPart) {
		reason := partPrefix + string(part) + partSuffix
		conditions = append(conditions, status.Condition(partType(len(conditions)), true, reason, "the router's own record of "+summaryType))
	}
	return conditions
}

// unclaimed returns the status of a trigger that has no claim.
func unclaimed(reason, message string) []metav1.Condition {
	return []metav1.Condition{status.Condition(summaryType, false, reason, message)}
}

// WithoutStale returns a trigger's conditions without the parts of an earlier claim that a [Decision]'s do not replace.
func WithoutStale(current, decided []metav1.Condition) []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(current), func(c metav1.Condition) bool {
		return len(decided) > 0 && strings.HasPrefix(c.Type, dataType) && meta.FindStatusCondition(decided, c.Type) == nil
	})
}

// readClaim returns the claim in a trigger's conditions, if any, and whether it is there in version 1 alone.
//
// A router of version 1 writes only RouteClaimed, and leaves the other conditions as they are. So wherever that one
// disagrees with them, it is the later word.
func readClaim(conditions []metav1.Condition) (c claim, onlyV1, ok bool) {
	summary := meta.FindStatusCondition(conditions, summaryType)
	if summary == nil || summary.Status != metav1.ConditionTrue {
		return claim{}, false, false
	}
	c, ok = decode(joinParts(conditions))
	v1, hasV1 := decodeV1(summary.Message)
	if hasV1 && (!ok || v1.key() != c.key()) {
		return v1, true, true
	}
	c.messageV1 = v1.messageV1
	return c, false, ok
}

// partType counts from 1.
func partType(number int) string {
	if number == 1 {
		return dataType
	}
	return dataType + "-" + strconv.Itoa(number)
}

func joinParts(conditions []metav1.Condition) (text string) {
	for number := 1; ; number++ {
		part := meta.FindStatusCondition(conditions, partType(number))
		if part == nil {
			return text
		}
		text += strings.TrimSuffix(strings.TrimPrefix(part.Reason, partPrefix), partSuffix)
	}
}

// encode puts the time last, so that a claim which lacks a part does not decode.
func (c claim) encode() string {
	fields := []string{"extent:" + string(c.Extent)}
	if c.Host != "" {
		fields = append(fields, "host:"+escape(c.Host))
	}
	fields = append(fields, "path:"+escape(c.Path))
	for _, uid := range c.Unloaded {
		fields = append(fields, "unloaded:"+escape(string(uid)))
	}
	fields = append(fields, "since:"+strconv.FormatInt(c.Since.UnixNano(), 10))
	return strings.Join(fields, ",")
}

func decode(text string) (c claim, ok bool) {
	for field := range strings.SplitSeq(text, ",") {
		name, escaped, _ := strings.Cut(field, ":")
		value, err := url.PathUnescape(strings.ReplaceAll(escaped, "_", "%"))
		if err != nil {
			return claim{}, false
		}
		switch name {
		case "extent":
			c.Extent = Extent(value)
		case "host":
			c.Host = value
		case "path":
			c.Path = value
		case "unloaded":
			c.Unloaded = append(c.Unloaded, types.UID(value))
		case "since":
			nanoseconds, err := strconv.ParseInt(value, 10, 64)
			c.Since = time.Unix(0, nanoseconds).UTC()
			ok = err == nil
		}
	}
	return c, ok && c.Path != ""
}

func escape(value string) string {
	var escaped []byte
	for _, b := range []byte(value) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, "_%02X", b)
		}
	}
	return string(escaped)
}
