package logs

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// levelWindow is how far into a line of text its level may stand, as it does behind a time and a logger's name.
const levelWindow = 80

// handlerFailed begins our runtimes' report of an exception.
const handlerFailed = "the function failed"

// parser reads one pod's lines. It remembers the last, whose level the frames of a stack trace have too.
type parser struct {
	invocation string
	level      records.Level
}

// parse reads a line's invocation, as our runtimes write it, and its level, as the usual loggers do.
func (p *parser) parse(text string) (invocation string, level records.Level) {
	defer func() { *p = parser{invocation: invocation, level: level} }()
	if rest, hasPrefix := strings.CutPrefix(text, "["); hasPrefix {
		id, rest, _ := strings.Cut(rest, "] ")
		if isRequestID(id) {
			invocation, _ = url.PathUnescape(id)
			text = rest
		}
	}
	if strings.HasPrefix(text, "{") {
		var fields struct{ RequestID, Level, Severity, LevelName any }
		if json.Unmarshal([]byte(text), &fields) == nil {
			id, _ := fields.RequestID.(string)
			return cmp.Or(id, invocation), levelOfField(fields.Level, fields.Severity, fields.LevelName)
		}
	}
	switch {
	case strings.HasPrefix(text, handlerFailed):
		return invocation, records.LevelError
	case invocation == p.invocation && p.level == records.LevelError && strings.IndexAny(text, " \t") == 0:
		return invocation, records.LevelError
	default:
		return invocation, levelOfText(text[:min(len(text), levelWindow)])
	}
}

// isRequestID tells a runtime's prefix from a level in brackets, and from a whole line that only begins with one.
func isRequestID(id string) bool {
	_, isLevel := levelNames[strings.ToLower(id)]
	return id != "" && !isLevel && !strings.ContainsFunc(id, func(r rune) bool {
		return !isLetter(r) && (r < '0' || r > '9') && !strings.ContainsRune("._:/+=@-%", r)
	})
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

var levelNames = map[string]records.Level{
	"trace": records.LevelDebug, "debug": records.LevelDebug,
	"info": records.LevelInfo, "notice": records.LevelInfo,
	"warn": records.LevelWarning, "warning": records.LevelWarning,
	"error": records.LevelError, "fatal": records.LevelError, "critical": records.LevelError, "panic": records.LevelError,
}

func levelOfField(values ...any) records.Level {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			return levelNames[strings.ToLower(value)]
		case float64:
			// pino and bunyan count from 20 for debug to 50 for error.
			return records.Level(min(max(value/10, 2), 5)) - 3
		}
	}
	return records.LevelInfo
}

// levelOfText takes the first word that is a level and stands out as one: it begins the line, is in capitals, or is
// marked as in "[error]", "level=error" and "Fatal error:". So "no error found" has none. An exception's name counts too.
func levelOfText(text string) records.Level {
	for at := 0; at < len(text); at++ {
		length := strings.IndexFunc(text[at:], func(r rune) bool { return !isLetter(r) })
		if length < 0 {
			length = len(text) - at
		}
		before, word, rest := text[:at], text[at:at+length], text[at+length:]
		at += length
		if word == "" {
			continue
		}
		isLabel := strings.HasPrefix(rest, ":")
		level, isLevel := levelNames[strings.ToLower(word)]
		switch {
		case isLevel && (before == "" || isLabel || word == strings.ToUpper(word) || strings.HasSuffix(before, "[") || strings.HasSuffix(before, "level=")):
			return level
		case before == "" && word == "Traceback", isLabel && (strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception")):
			return records.LevelError
		}
	}
	return records.LevelInfo
}
