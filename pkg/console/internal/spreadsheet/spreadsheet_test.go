package spreadsheet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestNoCellIsAFormula(t *testing.T) {
	for value, want := range map[any]string{
		"=cmd()": "'=cmd()", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		" \u00a0=1": "' \u00a0=1", "\t=1": "'\t'=1", `"=1`: `'"=1`,
		"a;=1;\n+2": "a;'=1;\n'+2", "a-b@example.test, pods=5": "a-b@example.test, pods=5", "": "",
		-1: "-1", 1e-7: "0.0000001", time.Unix(0, 0): "1970-01-01T00:00:00Z",
	} {
		assert.Equal(t, want, cell(value))
	}
}
