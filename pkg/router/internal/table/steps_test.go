package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneRequestTriesABoundedAmountOfTemplates(t *testing.T) {
	table := New[int]()
	for i := range 30 {
		table.Replace(nil, route(t, i, fmt.Sprintf("r%d GET /a/{v}/%d", i, i)))
	}
	table.Replace(nil, route(t, 30, "prefix GET /a*"))
	long := strings.Repeat("x", 16000)
	assert.Equal(t, "r29", outcome(table, "GET /a/x/29"))
	assert.Equal(t, "r0", outcome(table, "GET /a/"+long+"/0"))
	assert.Equal(t, "prefix "+long+"/29", outcome(table, "GET /a/"+long+"/29"))
}
