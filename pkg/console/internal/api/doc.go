// Package api holds the console's routes. Each resource has a file, with a type whose Register method lists its routes.
//
// A handler only translates: it checks what its input type's tags cannot, calls package views to read or package
// changes to write, and shapes the reply. Package server has authenticated the caller, applied its limits and decoded
// the input before that.
//
// To add a route:
//
//  1. Declare its input and its reply as structs. Their tags are both the validation and the OpenAPI document.
//  2. Write the handler, and add it in the resource's Register. A new resource is registered in console.Run.
//  3. If it writes, decide the writes in package plan, with a table test, and give changes.Writer a method that runs them.
//  4. Add it to the table in doc/console.md.
package api
