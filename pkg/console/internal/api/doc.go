// Package api holds the console's routes. Each resource has a file, with a type whose Register method lists its routes.
//
// A handler only translates: it checks what its input type's tags cannot, calls package views to read or package
// changes to write, and shapes the reply. Package server has authenticated the caller, applied its limits and decoded
// the input before that.
//
// doc/contributor-guide.md has the steps for adding a route.
package api
