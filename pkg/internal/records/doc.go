// Package records writes down what happened in each tenant: log lines, invocations, usage and the audit trail.
//
// A role hands rows to its [Writer], which never waits for the database. The rows wait in a buffer (buffer.go), in
// which no tenant can crowd out another, and are stored as one batch in one transaction (store.go). A batch is
// repeated until it is stored, and is counted once however often that is. Package query reads the rows back.
package records
