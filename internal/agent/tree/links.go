package tree

import (
	"context"
	"path"
	"strings"
)

// checkLinks refuses a tree with a link that leads out of it. That can be told only of the whole tree, since what a
// link means depends on the links that it passes: with "a -> .", the harmless-looking "b -> a/.." is outside.
func (x *index) checkLinks(ctx context.Context) error {
	return eachLink(ctx, x.top, ".", func(name string, link *node) error {
		walk := linkWalk{}
		if problem := walk.follow(link); problem != "" {
			return x.refuse("the symbolic link %q, to %.200q, %s; links must be relative, and stay inside the package", name, link.target, problem)
		}
		return nil
	})
}

// linkWalk resolves a link as Linux would.
type linkWalk struct {
	at *node
	// missing is how many levels the walk is below at, in folders that do not exist. A link may dangle, but it must
	// stay inside also if someone makes those folders.
	missing int
	hops    int
}

// follow moves to a link's target. It returns what is wrong with the link, if anything.
func (w *linkWalk) follow(link *node) (problem string) {
	w.hops++
	switch {
	case w.hops > maxLinkHops:
		return "leads to a loop of links"
	case path.IsAbs(link.target) && w.hops == 1:
		return "is absolute"
	case path.IsAbs(link.target):
		return "leads to an absolute link"
	}
	w.at = link.parent
	for segment := range strings.SplitSeq(link.target, "/") {
		child := w.at.children[segment]
		switch {
		case segment == "" || segment == ".":
		case segment == ".." && w.missing > 0:
			w.missing--
		case segment == ".." && w.at.parent == nil:
			return "leads out of the package"
		case segment == "..":
			w.at = w.at.parent
		case child == nil || w.missing > 0:
			w.missing++
		case child.target == "":
			w.at = child
		default:
			if problem := w.follow(child); problem != "" {
				return problem
			}
		}
	}
	return ""
}
