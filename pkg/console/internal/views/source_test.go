package views

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneFileOfCodeGetsTheNameThatItsEntryPointNeeds(t *testing.T) {
	for given, want := range map[[2]string]string{
		{"python", "main.main"}: "main.py", {"python", "app.hi"}: "app.py", {"python", "pkg.mod.hi"}: "pkg/mod.py", {"python", "hi"}: "main.py",
		{"nodejs", ""}: "index.js", {"nodejs", "app.hi"}: "app.js", {"nodejs", "lib/a.b.hi"}: "lib/a.b.js", {"nodejs", "app.js"}: "app.js",
		{"nodejs", "../x.hi"}: "index.js", {"python", ".hi"}: "main.py",
		{"ruby", "lib/f.rb::hi"}: "lib/f.rb", {"php", "lib.f.hi"}: "lib/f.php", {"go", "main.Hi"}: "main.go", {"", "a.b"}: "",
	} {
		assert.Equal(t, want, fileName(given[0], given[1]), given)
	}
}
