// Package avro is the Avro codec of the record pipeline. It validates, transcodes and redacts Avro values without building them
// in memory.
//
// Start at [Compile], which turns a schema into a [Plan]. Each operation walks a plan: [Plan.Validate], [Plan.ToJSON],
// [Plan.FromJSON] and [Plan.Redaction]. [JSONRedaction] applies the same paths to JSON that has no schema.
//
// Input is untrusted: time is linear in input plus output, and nothing is allocated in the steady state. Everything is safe for
// concurrent use. On an error, a function that appends to dst returns it at its original length. docs/reference/avro.md
// describes the mapping to JSON.
package avro

// Limits on schemas.
const (
	// MaxSchemaSize is the most bytes in a schema and its references together.
	MaxSchemaSize = 1 << 20
	// MaxReferences is the most references of one schema.
	MaxReferences = 128
	// MaxSchemaDepth is how deeply the objects and arrays of a schema's text may nest.
	MaxSchemaDepth = 256
	// MaxNameLength is the most bytes in a name or a namespace.
	MaxNameLength = 1024
	// MaxDecimalDigits is the most digits in a decimal, whatever its precision.
	MaxDecimalDigits = 1000
)

// Limits on values.
const (
	// MaxDepth is how deeply records, arrays, maps and objects may nest.
	MaxDepth = 128
	// MaxEmptyItems is the most array items in one value that take no bytes, as those of an array of null do.
	MaxEmptyItems = 1 << 16
	// MaxJSONValues is the most values and keys in one JSON text.
	MaxJSONValues = 1 << 21
	// MaxWorkPerByte bounds the steps that [Plan.FromJSON] takes for each byte that it reads or writes.
	// Only a search among the branches of unions comes near it.
	MaxWorkPerByte = 64
)

// A Plan is a compiled schema.
type Plan struct {
	root    *node
	records []*node
}

// FullName returns the name of the schema's type with its namespace, or "" for a type that has no name.
func (p *Plan) FullName() string { return p.root.name }

// WithBareBytes returns the plan for Confluent's serializers. If the whole schema is bytes, they write the value with no length
// before it. For any other schema it returns p.
func (p *Plan) WithBareBytes() *Plan {
	if p.root.name != "" || p.root.tag != "bytes" {
		return p
	}
	root := *p.root
	root.bare = true
	return &Plan{root: &root}
}

// A kind is an Avro type together with its logical type.
type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBytes // Also fixed.
	kindEnum
	kindDecimal
	kindUUID // On a string or a fixed.
	kindDate
	kindTime
	kindTimestamp
	kindLocalTimestamp
	kindRecord
	kindArray
	kindMap
	kindUnion
)

// A node is one type of a schema. Recursive types make cycles of nodes.
type node struct {
	kind  kind
	fixed bool // The value is size bytes, with no length before them.
	bare  bool // The value is the whole payload, with no length before it.
	empty bool // The type has one value, which takes no bytes.
	size  int

	min, max int64 // The range of a type that is stored as an int or a long.
	scale    int   // Digits after the point, in a decimal or in seconds.

	elem                *node   // An array's items or a map's values.
	branches            []*node // A union's.
	fields              []field
	fieldsByNameOrAlias map[string][]*field // The fields with a name or an alias.
	stored              []*field            // The fields that take bytes.
	height              int                 // How deeply records nest within the fields that take no bytes.

	symbols []string       // An enum's, quoted.
	index   map[string]int // The position of a field, a symbol, or the branch that a wrapper's key names.

	precision int
	// The first values that a decimal's precision cannot hold, as stored.
	tooLow, tooHigh []byte

	// The branches of a union that take each kind of JSON value.
	candidates [tokenKinds][]int

	name           string
	tag            string // How Avro's own JSON names the type in a union: its full name, or else its underlying type.
	aliases        []string
	label          string // How a message names the type.
	mismatchReason string // The reason for rejecting a JSON value of another kind.
}

type field struct {
	name     string
	aliases  []string
	node     *node
	position int
	prefix   string // What precedes the value in JSON: a brace or a comma, the name and a colon.

	givenDefault   string // The default's JSON, or "".
	missingReason  string // The reason for rejecting a record that omits the field, or "" if encodedDefault is written.
	encodedDefault []byte
}

// alternatives returns the branches of a union, or else a list of just n.
func (n *node) alternatives() []*node {
	if n.kind == kindUnion {
		return n.branches
	}
	return []*node{n}
}

func (n *node) isInteger() bool {
	switch n.kind {
	case kindInt, kindLong, kindDate, kindTime, kindTimestamp, kindLocalTimestamp:
		return true
	}
	return false
}
