package objectlimit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheOldestThatFitAreInForce(t *testing.T) {
	r := New(3, 10)
	set := func(name string, age int64, cost int) []string { return r.Set(name, time.Unix(age, 0), cost) }
	assert.Empty(t, set("d", 4, 0))
	assert.Empty(t, set("c", 3, 0))
	assert.Empty(t, set("b", 2, 6))
	assert.Equal(t, []string{"b", "d"}, set("a", 1, 5), "one costs too much, and one is past the count")
	assert.True(t, r.Has("a") && r.Has("c"))
	assert.False(t, r.Has("b") || r.Has("d"))

	assert.Empty(t, set("e", 5, 0))
	assert.False(t, r.Has("e"))
	assert.Equal(t, []string{"b"}, set("a", 1, 4))
	assert.Equal(t, []string{"d"}, r.Remove("c"))
	assert.False(t, r.Has("c"))
}

func TestResizeNamesThoseThatComeIntoForceOrLeaveIt(t *testing.T) {
	r := New(4, 10)
	for age, name := range []string{"a", "b", "c", "d", "e"} {
		r.Set(name, time.Unix(int64(age), 0), 2)
	}
	assert.Empty(t, r.Resize(4, 10))
	assert.Equal(t, []string{"b", "c", "d"}, r.Resize(1, 10))
	assert.Equal(t, []string{"b", "c", "d", "e"}, r.Resize(5, 10))
	assert.Equal(t, []string{"d", "e"}, r.Resize(5, 6))
	assert.True(t, r.Has("c"))
	assert.False(t, r.Has("d"))
}
