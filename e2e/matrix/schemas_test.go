//go:build e2e

package matrix

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/internal/testbed"
)

var transcode = check{id: "transcode", heading: "Sends and reads JSON that is stored as Avro", run: transcodes, configure: addSchema}

const schemaID = 7

var compressors = map[string]kgo.CompressionCodec{
	"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func addSchema(s *scenario, config *testbed.Config) {
	registry := srfake.New()
	s.t.Cleanup(registry.Close)
	registry.SeedSchema("notes", 1, schemaID, sr.Schema{Schema: `{"type":"record","name":"Note","fields":[{"name":"text","type":"string"}]}`})
	config.Registries = testbed.Object{"main": testbed.Object{"url": registry.URL()}}
	config.Produce = map[string]testbed.Object{s.topic: {"schema": testbed.Object{"registry": "main", "subject": "notes", "from": "json"}}}
	config.Consume = map[string]testbed.Object{s.topic: {"schema": testbed.Object{"registry": "main", "subject": "notes", "as": "json"}}}
}

// transcodes writes with snappy, on whose framing the libraries differ, and reads what the gateway compresses with each codec.
func transcodes(s *scenario) (string, error) {
	codec := "gzip"
	if slices.Contains(s.codecs, "snappy") {
		codec = "snappy"
	}
	sent, encoded := newNotes(10)
	if err := s.program().produce(s.t, s.topic, codec, sent); err != nil {
		return "", err
	}
	stored := s.stored(len(sent))
	if err := wantSame(valuesOf(stored), encoded); err != nil {
		return "", err
	}
	if got := codecNames[stored[0].Attrs.CompressionType()]; got != codec {
		return "", fmt.Errorf("the batch is stored with %s, want %s", got, codec)
	}
	for _, codec := range s.codecs {
		// These come to more than one block of lz4 and of framed snappy.
		asJSON, asAvro := newNotes(100)
		var records []*kgo.Record
		for _, value := range asAvro {
			records = append(records, &kgo.Record{Topic: s.source, Value: []byte(value)})
		}
		direct := s.cluster.Client(s.t, kgo.ProducerBatchCompression(compressors[codec]))
		testbed.Must(s.t, direct.ProduceSync(testbed.Context(s.t), records...).FirstErr())
		sent = append(sent, asJSON...)
	}
	read, err := s.program().consume(s.t, s.topic, len(sent))
	return yes, errors.Join(err, wantSame(read.lines, sent))
}

func newNotes(count int) (asJSON, asAvro []string) {
	for _, text := range newValues(count) {
		asJSON = append(asJSON, `{"text":"`+text+`"}`)
		asAvro = append(asAvro, string(binary.AppendVarint([]byte{0, 0, 0, 0, schemaID}, int64(len(text))))+text)
	}
	return asJSON, asAvro
}
