package main

import (
	"errors"

	twmb "github.com/twmb/avro"

	"github.com/headgate/headgate/payload/avro"
	"github.com/headgate/headgate/payload/avro/avrotest"
)

const (
	// Each case goes through this much JSON in different records, so that the CPU cannot learn the branches.
	corpusSize = 512 << 10
	limit      = 1 << 20
)

type benchCase struct {
	name         string
	ours, theirs load
	target       float64 // How many times as fast ours should be, or 0.
}

type load struct {
	records [][]byte
	do      func(record []byte) error
}

// A corpus has the same records in Avro, in plain JSON, and in twmb/avro's JSON, where timestamps are numbers.
type corpus struct{ binary, plain, theirs [][]byte }

func newCorpus(sample avrotest.Sample, plan *avro.Plan, schema *twmb.Schema) (c corpus, err error) {
	for i, size := 0, 0; size < corpusSize; i++ {
		plain := sample.JSON(i)
		binary, err := plan.FromJSON(nil, plain, nil, limit)
		if err != nil {
			return c, err
		}
		theirs, err := theirJSON(nil, schema, binary)
		if err != nil {
			return c, err
		}
		c = corpus{append(c.binary, binary), append(c.plain, plain), append(c.theirs, theirs)}
		size += len(plain)
	}
	return c, nil
}

func casesOf(sample avrotest.Sample) ([]benchCase, error) {
	plan, err := avro.Compile(sample.Schema)
	if err != nil {
		return nil, err
	}
	schema, err := twmb.Parse(sample.Schema)
	if err != nil {
		return nil, err
	}
	c, err := newCorpus(sample, plan, schema)
	if err != nil {
		return nil, err
	}
	redaction, err := redactionOf(sample, plan)
	if err != nil {
		return nil, err
	}
	buffer := make([]byte, 0, limit)
	return []benchCase{{
		name: "validate", target: 5,
		ours: load{c.binary, plan.Validate},
		theirs: load{c.binary, func(b []byte) error {
			_, err := theirValue(schema, b)
			return err
		}},
	}, {
		name: "JSON to Avro", target: 2.5,
		ours: load{c.plain, func(b []byte) error {
			_, err := plan.FromJSON(buffer, b, nil, limit)
			return err
		}},
		theirs: load{c.theirs, func(b []byte) error {
			var v any
			if err := schema.DecodeJSON(b, &v); err != nil {
				return err
			}
			return onlyError(schema.AppendEncode(buffer, v))
		}},
	}, {
		name: "Avro to JSON", target: 2.5,
		ours:   load{c.binary, func(b []byte) error { return onlyError(plan.ToJSON(buffer, b, limit)) }},
		theirs: load{c.binary, func(b []byte) error { return onlyError(theirJSON(buffer, schema, b)) }},
	}, {
		// twmb/avro only decodes and encodes, which is the least that redacting with it would take.
		name: "redact Avro",
		ours: load{c.binary, func(b []byte) error { return onlyError(redaction.Avro(buffer, b, limit)) }},
		theirs: load{c.binary, func(b []byte) error {
			v, err := theirValue(schema, b)
			if err != nil {
				return err
			}
			return onlyError(schema.AppendEncode(buffer, v))
		}},
	}}, nil
}

func redactionOf(sample avrotest.Sample, plan *avro.Plan) (*avro.Redaction, error) {
	hashed, err1 := avro.ParsePath(sample.Hashed)
	replaced, err2 := avro.ParsePath(sample.Replaced)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	return plan.Redaction([]avro.Rule{
		{Path: hashed, Hasher: avro.NewHasher([]byte("benchmark"))},
		{Path: replaced, Replace: "****"},
	}, plan)
}

func theirValue(schema *twmb.Schema, payload []byte) (v any, err error) {
	_, err = schema.Decode(payload, &v)
	return v, err
}

func theirJSON(dst []byte, schema *twmb.Schema, payload []byte) ([]byte, error) {
	v, err := theirValue(schema, payload)
	if err != nil {
		return nil, err
	}
	return schema.AppendEncodeJSON(dst, v)
}

func onlyError(_ []byte, err error) error { return err }
