package proxy

import (
	"encoding/hex"
	"path"
	"slices"
	"strings"
)

// leadsToSpecialize reports whether a runtime might take the path for its endpoint that loads code. Runtimes are not
// ours, so it reads the path as the most forgiving server would: /%53pecialize, /a/../specialize;x and
// //host/specialize all count.
func leadsToSpecialize(subpath string) bool {
	if len(subpath) < len("specialize") {
		return false
	}
	subpath = strings.ToLower(unescapeLeniently(unescapeLeniently(subpath)))
	if !strings.Contains(subpath, "specialize") {
		return false
	}
	if end := strings.IndexAny(subpath, "?#\x00"); end >= 0 {
		subpath = subpath[:end]
	}
	segments := strings.Split(strings.ReplaceAll(subpath, `\`, "/"), "/")
	for i, segment := range segments {
		segment, _, _ = strings.Cut(segment, ";")
		segments[i] = strings.TrimSpace(segment)
	}
	isSpecialize := func(segments []string) bool {
		clean := path.Clean("/" + strings.Join(segments, "/"))
		return clean == "/specialize" || clean == "/v2/specialize"
	}
	// After two slashes, a URL parser takes the first word for a host.
	host := slices.IndexFunc(segments, func(segment string) bool { return segment != "" })
	return isSpecialize(segments) || host > 0 && isSpecialize(segments[host+1:])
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
