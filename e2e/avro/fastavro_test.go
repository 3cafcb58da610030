//go:build e2e

// Package avro_test checks payload/avro against fastavro and Java's Avro library, which share nothing with it.
package avro_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/payload/avro"
	"github.com/headgate/headgate/payload/avro/avrotest"
)

const limit = 1 << 24

type question struct {
	Schema  string `json:"schema"`
	Payload string `json:"payload"`
	JSON    string `json:"json"`

	plan *avro.Plan
}

type answer struct {
	Value   string
	Agrees  bool
	Payload string
}

func TestFastavroReadsWhatWeWriteAndWeReadWhatItWrites(t *testing.T) {
	var questions []question
	add := func(schema, text string) {
		plan, err := avro.Compile(schema)
		testbed.Must(t, err)
		payload, err := plan.FromJSON(nil, []byte(text), nil, limit)
		testbed.Must(t, err)
		questions = append(questions, question{schema, hex.EncodeToString(payload), text, plan})
	}
	for _, sample := range avrotest.Samples() {
		add(sample.Schema, string(sample.JSON(0)))
	}
	for seed := range uint64(600) {
		generated := avrotest.Generate(rand.New(rand.NewPCG(seed, 0)), false)
		if strings.Contains(generated.Schema, `"size":0`) {
			continue // fastavro refuses an empty fixed.
		}
		for range 2 {
			add(generated.Schema, generated.Value().JSON)
		}
	}

	for i, a := range askFastavro(t, questions) {
		q := questions[i]
		if !a.Agrees {
			t.Fatalf("under %s\nfastavro reads %s\nfor %s", q.Schema, a.Value, q.JSON)
		}
		if theirs, ours := decode(t, q.plan, a.Payload), decode(t, q.plan, q.Payload); theirs != ours {
			t.Fatalf("under %s\nfastavro writes %s\nfor %s", q.Schema, theirs, ours)
		}
	}
}

func decode(t *testing.T, plan *avro.Plan, payloadInHex string) string {
	payload, err := hex.DecodeString(payloadInHex)
	testbed.Must(t, err)
	testbed.Must(t, plan.Validate(payload))
	text, err := plan.ToJSON(nil, payload, limit)
	testbed.Must(t, err)
	return string(text)
}

func askFastavro(t *testing.T, questions []question) []answer {
	python := testbed.Built(t, ".tools/python-fastavro/bin/python", "e2e-avro")
	return ask[answer](t, questions, python, "-B", "-X", "utf8", "crosscheck.py")
}

// ask runs a program that answers each line of JSON with another.
func ask[Answer, Question any](t *testing.T, questions []Question, program string, args ...string) []Answer {
	var input, stderr bytes.Buffer
	for _, q := range questions {
		testbed.Must(t, json.NewEncoder(&input).Encode(q))
	}
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stdin, command.Stderr = &input, &stderr
	output, err := command.Output()
	if err != nil {
		stopped := questions[min(bytes.Count(output, []byte("\n")), len(questions)-1)]
		t.Fatalf("%v at %+v\n%s", err, stopped, &stderr)
	}
	answers := make([]Answer, len(questions))
	decoder := json.NewDecoder(bytes.NewReader(output))
	for i := range answers {
		testbed.Must(t, decoder.Decode(&answers[i]))
	}
	return answers
}
