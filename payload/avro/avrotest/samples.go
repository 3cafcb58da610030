// Package avrotest makes schemas and records for tests and benchmarks: random ones with [Generate], and realistic
// ones with [Samples].
package avrotest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A Sample is a schema with a generator of realistic records.
type Sample struct {
	Name   string
	Schema string
	// Hashed and Replaced are paths of strings, for redactions.
	Hashed, Replaced string

	record func(*rand.Rand) string
}

// JSON returns record number i, which is the same on every call.
func (s Sample) JSON(i int) []byte {
	return []byte(s.record(rand.New(rand.NewPCG(uint64(i), 0))))
}

// Samples returns small and large, flat and nested records.
func Samples() []Sample {
	return []Sample{
		{"small flat", visitSchema, "$.email", "$.address", visit},
		{"large flat", wideSchema(), "$.column_000", "$.column_006", wide},
		{"small nested", orderSchema, "$.customer.email", "$.cards[*].number", order(1, 2)},
		{"large nested", orderSchema, "$.customer.email", "$.cards[*].number", order(3, 100)},
	}
}

const visitSchema = `{"type":"record","name":"Visit","namespace":"sample","fields":[
	{"name":"id","type":"long"},
	{"name":"email","type":"string"},
	{"name":"address","type":"string"},
	{"name":"page","type":"string"},
	{"name":"referrer","type":["null","string"],"default":null},
	{"name":"status","type":"int"},
	{"name":"seconds","type":"double"},
	{"name":"cached","type":"boolean"},
	{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}]}`

func visit(r *rand.Rand) string {
	return fmt.Sprintf(`{"id":%d,"email":%q,"address":"198.51.100.%d","page":"/%s","referrer":%s,`+
		`"status":200,"seconds":%.3f,"cached":%t,"at":%q}`,
		r.Int64N(1e12), email(r), r.IntN(256), words(r, 5, "/"), optional(r, 6), r.Float64(), r.IntN(2) == 0, instant(r))
}

const wideColumns = 120

var wideTypes = []string{`"string"`, `"long"`, `["null","string"]`, `"double"`, `"int"`, `"boolean"`}

func wideSchema() string {
	fields := list(wideColumns, func(i int) string {
		return fmt.Sprintf(`{"name":"column_%03d","type":%s}`, i, wideTypes[i%len(wideTypes)])
	})
	return `{"type":"record","name":"Row","namespace":"sample","fields":[` + fields + `]}`
}

func wide(r *rand.Rand) string {
	return "{" + list(wideColumns, func(i int) string {
		values := []any{
			`"` + words(r, 1+r.IntN(12), " ") + `"`, r.Int64N(1e12), optional(r, 4),
			float64(r.IntN(1e6)) / 100, r.IntN(1e4), r.IntN(2) == 0,
		}
		return fmt.Sprintf(`"column_%03d":%v`, i, values[i%len(values)])
	}) + "}"
}

const orderSchema = `{"type":"record","name":"Order","namespace":"sample","fields":[
	{"name":"id","type":"long"},
	{"name":"placed","type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"state","type":{"type":"enum","name":"State","symbols":["OPEN","PAID","SENT"]}},
	{"name":"customer","type":{"type":"record","name":"Customer","fields":[
		{"name":"name","type":"string"},
		{"name":"email","type":"string"},
		{"name":"address","type":["null",{"type":"record","name":"Address","fields":[
			{"name":"street","type":"string"},{"name":"city","type":"string"}]}]}]}},
	{"name":"cards","type":{"type":"array","items":{"type":"record","name":"Card","fields":[
		{"name":"number","type":"string"},{"name":"expires","type":"int"}]}}},
	{"name":"lines","type":{"type":"array","items":{"type":"record","name":"Line","fields":[
		{"name":"product","type":"string"},
		{"name":"quantity","type":"int"},
		{"name":"price","type":"double"},
		{"name":"note","type":["null","string"],"default":null},
		{"name":"tags","type":{"type":"array","items":"string"}}]}}},
	{"name":"labels","type":{"type":"map","values":"string"}}]}`

func order(cards, lines int) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		card := func(int) string {
			return fmt.Sprintf(`{"number":"4%015d","expires":%d}`, r.Int64N(1e15), 2030+r.IntN(9))
		}
		line := func(int) string {
			return fmt.Sprintf(`{"product":%q,"quantity":%d,"price":%.2f,"note":%s,"tags":[%q,%q]}`,
				words(r, 3, " "), 1+r.IntN(9), r.Float64()*500, optional(r, 6), words(r, 1, ""), words(r, 1, ""))
		}
		return fmt.Sprintf(`{"id":%d,"placed":%q,"state":"PAID",`+
			`"customer":{"name":%q,"email":%q,"address":{"street":%q,"city":"Zürich"}},`+
			`"cards":[%s],"lines":[%s],"labels":{"channel":%q,"campaign":%q}}`,
			r.Int64N(1e12), instant(r), words(r, 2, " "), email(r), words(r, 3, " "),
			list(cards, card), list(lines, line), words(r, 1, ""), words(r, 2, "-"))
	}
}

var vocabulary = strings.Fields(`anchor basket copper delta ember furrow granite harbour island juniper kettle lantern
	meadow nickel orchard pebble quarry river saddle timber umber valley willow yarrow`)

func words(r *rand.Rand, count int, separator string) string {
	chosen := make([]string, count)
	for i := range chosen {
		chosen[i] = vocabulary[r.IntN(len(vocabulary))]
	}
	return strings.Join(chosen, separator)
}

func email(r *rand.Rand) string { return words(r, 2, ".") + "@example.com" }

func instant(r *rand.Rand) string {
	return time.UnixMilli(1.7e12 + r.Int64N(1e11)).UTC().Format("2006-01-02T15:04:05.000Z")
}

// optional returns the JSON of some words or, one time in three, null.
func optional(r *rand.Rand, count int) string {
	if r.IntN(3) == 0 {
		return "null"
	}
	return `"` + words(r, count, " ") + `"`
}

func list(count int, item func(int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}
