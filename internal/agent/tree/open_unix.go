//go:build unix

package tree

import "syscall"

// onlyFolder makes the opening of anything else fail.
const onlyFolder = syscall.O_DIRECTORY
