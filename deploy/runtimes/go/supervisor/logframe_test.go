package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFramesAreFoundWhereverAReadEnds(t *testing.T) {
	const mark = "\x1eMARK"
	const written = "raw\x1e" + mark + "1:a 6\nfr\x1em\ne" + mark + " 2\nno" + "\x1eMA not one" + mark + "broken\n" + mark + "2:b 1\nx"
	for cut := range len(written) {
		texts := map[string]string{}
		var data []byte
		for _, read := range []string{written[:cut], written[cut:]} {
			data = append(data, read...)
			for len(data) > 0 {
				p, rest, complete := nextPiece(data, mark)
				if !complete {
					break
				}
				if !p.framed {
					p.key = "unframed"
				}
				texts[p.key] += string(p.text)
				data = rest
			}
		}
		assert.Empty(t, data, cut)
		assert.Equal(t, map[string]string{"1:a": "fr\x1em\ne", "": "no", "2:b": "x", "unframed": "raw\x1e\x1eMA not one" + mark + "broken\n"}, texts, cut)
	}
}

func TestAMarkWithoutAnEndHoldsNothingUp(t *testing.T) {
	_, _, complete := nextPiece([]byte("\x1eMARK"+strings.Repeat("x", 5000)), "\x1eMARK")
	assert.True(t, complete)
}
