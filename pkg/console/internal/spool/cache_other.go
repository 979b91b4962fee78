//go:build !linux

package spool

import "os"

// dropCache has nothing to do where no container's memory counts the page cache.
func dropCache(*os.File) {}
