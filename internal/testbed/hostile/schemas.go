package hostile

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	registryName, subject, schemaID = "registry", "notes", 1
	schema                          = `{"type": "record", "name": "Note", "fields": [{"name": "text", "type": "string"}]}`

	// MadeUpSchemaBatches is how many batches the load made-up-schema-ids writes. Each has one record with an unknown schema ID.
	MadeUpSchemaBatches = 200
	// MadeUpSchemaBatchSize is the number of records in each.
	MadeUpSchemaBatchSize = 450
)

var schemaLoads = []Load{
	underSchema("expanding-under-schema", notes(58, "zstd")),
	underSchema("largest-under-schema", largestNotes),
	{
		Name: "made-up-schema-ids", Connections: 1,
		topic: &topic{partitions: 1, consume: withSchema(testbed.Object{"as": "json"})},
		send:  writeMadeUpSchemaIDs,
	},
}

func startRegistry(t testbed.T) string {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	registry.SeedSchema(subject, 1, schemaID, sr.Schema{Schema: schema})
	return registry.URL()
}

func withSchema(more testbed.Object) testbed.Object {
	return testbed.Object{"schema": testbed.With(testbed.Object{"registry": registryName, "subject": subject}, more)}
}

func schemaPrefix(id uint32) []byte { return binary.BigEndian.AppendUint32([]byte{0}, id) }

func note(text []byte) []byte {
	return append(binary.AppendVarint(schemaPrefix(schemaID), int64(len(text))), text...)
}

// notes returns a batch of a few kilobytes that expands to the given megabytes of valid values.
func notes(megabytes int, codec string) func() []byte {
	return sync.OnceValue(func() []byte {
		return Batch(slices.Repeat([][]byte{note(zeros[:1_000_000])}, megabytes)...).Encode(codec)
	})
}

// largestNotes is just within the default request.maxExpandedBytes.
var largestNotes = notes(16, "gzip")

func underSchema(name string, batch func() []byte) Load {
	return Load{Name: name, Connections: 8, topic: &topic{partitions: 1, produce: withSchema(nil)}, send: func(c *client) error {
		return c.flood(Produce(c.topic, 1, batch()))
	}}
}

func writeMadeUpSchemaIDs(c *client) (err error) {
	values := slices.Repeat([][]byte{note([]byte("valid"))}, MadeUpSchemaBatchSize)
	for n := c.next(); n < MadeUpSchemaBatches && err == nil; n = c.next() {
		values[0] = schemaPrefix(uint32(1000 + n))
		err = c.ask(Produce(c.topic, 1, Batch(values...).Encode("none")))
	}
	return err
}
