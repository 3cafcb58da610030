package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

var franzCodecs = map[string]kgo.CompressionCodec{
	"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func franzClient(a access, options ...kgo.Opt) (*kgo.Client, error) {
	// manual: begin
	mechanism := map[string]sasl.Mechanism{
		"PLAIN":         plain.Auth{User: a.username, Pass: a.password}.AsMechanism(),
		"SCRAM-SHA-256": scram.Auth{User: a.username, Pass: a.password}.AsSha256Mechanism(),
		"SCRAM-SHA-512": scram.Auth{User: a.username, Pass: a.password}.AsSha512Mechanism(),
	}[a.mechanism]
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(a.bootstrap), kgo.DialTLSConfig(a.tls), kgo.SASL(mechanism))...)
	if err == nil {
		// A producer keeps retrying a refused authentication. Ping returns the error.
		err = client.Ping(context.Background())
	}
	// manual: end
	return client, err
}

func franzProduce(a access, topic, codec string, values []string) error {
	options := []kgo.Opt{kgo.DefaultProduceTopic(topic)}
	if codec != "" {
		options = append(options, kgo.ProducerBatchCompression(franzCodecs[codec]))
	}
	client, err := franzClient(a, options...)
	if err != nil {
		return err
	}
	defer client.Close()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.StringRecord(value))
	}
	return client.ProduceSync(context.Background(), records...).FirstErr()
}

func franzConsume(a access, topic, group string, count int) error {
	client, err := franzClient(a, kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group))
	if err != nil {
		return err
	}
	defer client.Close()
	for count > 0 {
		fetches := client.PollFetches(context.Background())
		if err := fetches.Err(); err != nil {
			return err
		}
		fetches.EachRecord(func(record *kgo.Record) { fmt.Println(string(record.Value)) })
		count -= fetches.NumRecords()
	}
	return client.CommitUncommittedOffsets(context.Background())
}
