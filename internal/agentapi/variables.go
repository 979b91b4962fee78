package agentapi

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// variableLimit is where Linux refuses to start a program with a NAME=value.
	variableLimit    = 128 << 10
	maxVariableBytes = 512 << 10

	nameCharacters = "-._abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

// Variables returns the objects' keys as environment variables, with their exact values. Of two with the same key the
// later one holds, and only that is checked. No error shows a value.
func Variables(objects []Object) (map[string]string, error) {
	variables := map[string]string{}
	total := 0
	for _, object := range slices.Backward(objects) {
		for _, key := range slices.Sorted(maps.Keys(object.Data)) {
			if _, overridden := variables[key]; overridden {
				continue
			}
			value := object.Data[key]
			total += len(key) + len("=") + len(value)
			if problem := checkVariable(key, value, total); problem != "" {
				return nil, &Error{
					Code:    InvalidVariable,
					Message: fmt.Sprintf("the key %.253q of the %s %q cannot be an environment variable: %s", key, object.Kind, object.Name, problem),
				}
			}
			variables[key] = string(value)
		}
	}
	return variables, nil
}

func checkVariable(key string, value []byte, total int) (problem string) {
	const asFile = "give it to the function as a file instead"
	switch {
	case key == "" || strings.Trim(key, nameCharacters) != "":
		return "a name may hold only letters, digits, '-', '.' and '_'"
	case bytes.HasPrefix(value, []byte("\xff\xfe")), bytes.HasPrefix(value, []byte("\xfe\xff")):
		return "its value is not UTF-8 but seems to be UTF-16, as Windows PowerShell writes files; save it as UTF-8"
	case bytes.IndexByte(value, 0) >= 0:
		return "its value holds a NUL byte; " + asFile
	case !utf8.Valid(value):
		return "its value is not UTF-8; save it as UTF-8, or " + asFile
	case len(key)+len("=")+len(value) >= variableLimit:
		return fmt.Sprintf("NAME=value must be shorter than %d KiB; %s", variableLimit>>10, asFile)
	case total > maxVariableBytes:
		return fmt.Sprintf("with it, the function's variables are over the limit of %d KiB in all; %s", maxVariableBytes>>10, asFile)
	default:
		return ""
	}
}
