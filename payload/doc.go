// Package payload is the record pipeline. It applies a virtual topic's schema and redactions to the records of a Produce
// request or a Fetch answer. Each codec has a folder below this one, such as avro, and works on single values.
// This package handles everything around the values: batches, keys, headers, schema IDs and size limits.
//
// Start at [Job], which holds the records of one request or answer, with a [Part] for each partition. [Job.Run] applies each
// part's [Rules] and gives it a [Verdict]:
//
//   - produce.go decompresses a batch, and validates its Avro or encodes its JSON.
//   - consume.go decompresses each batch, redacts its records, and decodes Avro to JSON.
//
// The package does no I/O and has no clock. It reads schemas from a [View], which is a snapshot of a registry that a [Source]
// provides. A record is rejected or withheld only when the record itself is bad. When the view may be out of date, or the
// configuration cannot be applied, the partition waits. refresh.go tells the caller which refresh to wait for, and health.go
// tells the operator what is wrong.
package payload
