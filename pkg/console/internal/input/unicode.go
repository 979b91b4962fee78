package input

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// Go's decoders put U+FFFD in the place of what is no character. That would alter a secret or code without a word,
// so such text is refused before they see it.

// toUTF8 also takes what Windows tools save: UTF-8 or UTF-16 after a byte order mark.
func toUTF8(body []byte) (text []byte, ok bool) {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if bytes.HasPrefix(body, []byte(mark)) {
			utf16 := unicode.UTF16(order, unicode.ExpectBOM)
			// Whatever goes wrong shows in the comparison.
			text, _ = utf16.NewDecoder().Bytes(body)
			again, _ := utf16.NewEncoder().Bytes(text)
			return text, bytes.Equal(again, body)
		}
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), utf8.Valid(body)
}

// checkSurrogates refuses valid JSON in which an escape such as \ud83d lacks its other half.
func checkSurrogates(place string, text []byte) error {
	const length = len(`\u0000`)
	escaped := func(text []byte) rune {
		if !bytes.HasPrefix(text, []byte(`\u`)) {
			return 0
		}
		unit, _ := strconv.ParseUint(string(text[2:length]), 16, 16)
		return rune(unit)
	}
	for {
		start := bytes.IndexByte(text, '\\')
		if start < 0 {
			return nil
		}
		text = text[start:]
		switch first := escaped(text); {
		case !utf16.IsSurrogate(first):
			text = text[2:]
		case utf16.DecodeRune(first, escaped(text[length:])) != utf8.RuneError:
			text = text[2*length:]
		default:
			return problem.Invalid(`%s has half of a UTF-16 surrogate pair (\ud800 to \udfff), which is no character`, place)
		}
	}
}
