package proxy

import (
	"encoding/hex"
	"path"
	"slices"
	"strings"
)

// segmentEnds are the characters at which some server ends a segment, or the whole path.
const segmentEnds = ";?#\x00"

// leadsToSpecialize reports whether a runtime might take the path for its endpoint that loads code. Runtimes are not
// ours, and servers differ in how often they decode, whether a backslash is a slash, and in which order they do what.
// So a path with the segment "specialize" passes only if all would read it alike: /%53pecialize, /a/../specialize;x
// and //host/specialize all count.
func leadsToSpecialize(subpath string) bool {
	if len(subpath) < len("specialize") {
		return false
	}
	subpath = strings.ToLower(unescapeLeniently(unescapeLeniently(subpath)))
	if !strings.Contains(subpath, "specialize") {
		return false
	}
	segments := strings.Split(strings.ReplaceAll(subpath, `\`, "/"), "/")
	for i, segment := range segments {
		if end := strings.IndexAny(segment, segmentEnds); end >= 0 {
			segment = segment[:end]
		}
		segments[i] = strings.TrimSpace(segment)
	}
	if !slices.Contains(segments, "specialize") {
		return false
	}
	// The subpath follows a slash. After a second one, a URL parser takes the first word for a host.
	if segments[0] == "" || slices.Contains(segments, "..") || strings.ContainsAny(subpath, segmentEnds) {
		return true
	}
	clean := path.Clean("/" + strings.Join(segments, "/"))
	return clean == "/specialize" || clean == "/v2/specialize"
}

// unescapeLeniently decodes each valid escape, and leaves any other percent sign as it is.
func unescapeLeniently(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if longer, err := hex.AppendDecode(decoded, []byte(text[i+1:i+3])); err == nil {
				decoded = longer
				i += 2
				continue
			}
		}
		decoded = append(decoded, text[i])
	}
	return string(decoded)
}
