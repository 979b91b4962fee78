package ziparchive

import (
	"archive/zip"
	"encoding/binary"
	"hash/crc32"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

const (
	// exactComment marks the zips of [Pack]. Their names come from Linux, and go back there byte for byte.
	exactComment = "fission-agent: exact names"

	unicodePathTag = 0x7075
	unixCreator    = 3
)

// names gives each entry the name that its author saw, which is the one that the code beside it uses.
type names struct {
	exact bool
	// compose is set for macOS, which writes accents apart from their letters, while editors write them as one.
	compose bool
}

func newNames(reader *zip.Reader) names {
	if reader.Comment == exactComment {
		return names{exact: true}
	}
	composed := map[string]string{}
	for _, file := range reader.File {
		if name := UnicodeName(&file.FileHeader); !norm.NFC.IsNormalString(name) {
			composed[norm.NFC.String(name)] = name
		}
	}
	for _, file := range reader.File {
		// A zip that has one name in both forms means them to differ.
		if _, both := composed[UnicodeName(&file.FileHeader)]; both {
			return names{}
		}
	}
	return names{compose: len(composed) > 0}
}

// of returns an entry's name, and whether it is to be unpacked, which what Finder adds unasked is not.
func (n names) of(header *zip.FileHeader) (name string, wanted bool) {
	if n.exact {
		return header.Name, true
	}
	name = UnicodeName(header)
	if !utf8.ValidString(name) {
		// The format's own code page. A zip does not say if it uses another. Every byte has a meaning in it.
		name, _ = charmap.CodePage437.NewDecoder().String(name)
	}
	// Windows PowerShell separates folders by backslashes. On Unix, one may be part of a name.
	if header.CreatorVersion>>8 != unixCreator || !strings.Contains(name, "/") {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	clutter := strings.Contains("/"+name, "/__MACOSX/") || path.Base(name) == ".DS_Store"
	return n.target(name), !clutter
}

// target spells a link's target as the names are spelled.
func (n names) target(target string) string {
	if n.compose {
		return norm.NFC.String(target)
	}
	return target
}

func isFolderName(name string) bool { return strings.HasSuffix(name, "/") }

// UnicodeName prefers the UTF-8 name that 7-Zip and WinRAR add to one in a Windows code page (APPNOTE 4.6.9).
func UnicodeName(header *zip.FileHeader) string {
	order := binary.LittleEndian
	for extra := header.Extra; len(extra) >= 4; {
		tag := order.Uint16(extra)
		end := 4 + int(order.Uint16(extra[2:]))
		if end > len(extra) {
			break
		}
		field := extra[4:end]
		if tag == unicodePathTag && len(field) > 5 && field[0] == 1 && order.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(header.Name)) {
			return string(field[5:])
		}
		extra = extra[end:]
	}
	return header.Name
}
