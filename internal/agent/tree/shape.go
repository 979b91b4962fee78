package tree

import (
	"context"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// CheckShape refuses the names and links that a [Writer] would, and writes nothing.
func CheckShape(entries []Entry) (err error) {
	x := newIndex(agentapi.InvalidArchive, 0)
	for _, entry := range entries {
		entry.Name, err = x.clean(entry.Name)
		if err == nil && entry.Name != "." {
			_, err = x.add(entry)
		}
		if err != nil {
			return err
		}
	}
	return x.checkLinks(context.Background())
}
