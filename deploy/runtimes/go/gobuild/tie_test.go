package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheStandardLibrarysPrintingIsTied(t *testing.T) {
	const tied = `package a; import fissionserve "m/serve"` + "\n"
	for source, want := range map[string]string{
		`import f "fmt"; func a() { f.Println(f.Print(1)) } // end`: tied +
			`import f "fmt"; func a() { fissionserve.Println(fissionserve.Print(1)) } // end` + "\nvar _ f.Stringer\nvar _ f.Stringer",
		`import ("log"; "os"); var l = log.New(os.Stderr, "", 0)`:        tied + `import ("log"; "os"); var l = log.New(fissionserve.Tie(os.Stderr), "", 0)`,
		`import "fmt"; func a(fmt T) { fmt.Println("fmt.Println()") }`:   "",
		`import "example.com/fmt"; func a() { fmt.Println() }`:           "",
		`import ("fmt"; "os"); func a() { fmt.Fprint(w, os.Stdout) }`:    "",
		`import "os"; func a() { takesAFile(os.Stdout); os.Stdout = f }`: "",
		`import "fmt"; func a() { fmt.Println( }`:                        "",
	} {
		source = "package a\n" + source
		if want == "" {
			want = source
		}
		assert.Equal(t, want, string(tieFile([]byte(source), "m/serve")))
	}
}
