//go:build e2e

package schemas

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headgate/headgate/internal/testbed"
)

// recordOf is a schema with one field, whose type may be followed by further attributes.
func recordOf(name, field, fieldType string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":%q,"type":%s}]}`, name, field, fieldType)
}

func TestWhatJavaAcceptsIsStoredAsJavaWouldAndReadBack(t *testing.T) {
	const decimal = `{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`
	address := recordOf("Address", "n", `"int"`)
	events := "[" + recordOf("x.Made", "id", `"string","default":""`) + "," + recordOf("x.Gone", "why", `"string","default":""`) + "]"
	rows := map[string]struct {
		schema, sent, stored, read string
		references                 []string
	}{
		"wrapper":   {schema: recordOf("R", "e", events), sent: `{"e":{"x.Gone":{"why":"no"}}}`, stored: "\x02\x04no", read: `{"e":{"why":"no"}}`},
		"text":      {schema: recordOf("R", "data", `["bytes","null","string"]`), sent: `{"data":"café"}`, stored: "\x04\x0acafé"},
		"hyphen":    {schema: recordOf("shop-eu.sales.R", "id", `"int"`), sent: `{"id":1}`, stored: "\x02"},
		"non-ascii": {schema: recordOf("R", "größe", `"int"`), sent: `{"größe":1}`, stored: "\x02"},
		"alias":     {schema: recordOf("R", "id", `"int"},{"name":"id2","type":"int","aliases":["id"]`), sent: `{"id":1,"id2":2}`, stored: "\x02\x04"},
		"comment":   {schema: "/* licence */\n" + recordOf("R", "id", `"int"`), sent: `{"id":1}`, stored: "\x02"},
		"scale-127": {schema: recordOf("R", "n", fmt.Sprintf(decimal, 64, 127)), sent: `{"n":"a"}`, stored: "\x02a"},
		"scale--2":  {schema: recordOf("R", "n", fmt.Sprintf(decimal, 38, -2)), sent: `{"n":"a"}`, stored: "\x02a"},
		"bytes":     {schema: `"bytes"`, sent: `"abc"`, stored: "abc"},
		"float":     {schema: recordOf("R", "lat", `"float"`), sent: `{"lat":51.5073219}`, stored: "\x7f\x07\x4e\x42", read: `{"lat":51.50732}`},
		"twice": {
			schema: recordOf("Deal", "p", `"Person"},{"name":"c","type":"Company"`), sent: `{"p":{"a":{"n":1}},"c":{"a":{"n":2}}}`, stored: "\x02\x04",
			references: []string{recordOf("Person", "a", address), recordOf("Company", "a", address)},
		},
	}
	s := newScenario(t)
	fake := s.useFakeRegistry()
	ids := map[string]int{}
	for name, row := range rows {
		var references []sr.SchemaReference
		for i, reference := range row.references {
			references = append(references, sr.SchemaReference{Name: fmt.Sprint(i), Subject: fmt.Sprint(name, i), Version: 1})
			fake.add(fmt.Sprint(name, i), object{"schema": reference})
		}
		ids[name] = fake.add(name, object{"schema": row.schema, "references": references})
		s.publish(name, s.schema(object{"subject": name, "from": "json"}), s.schema(object{"subject": name, "as": "json"}), nil)
	}
	s.start()
	for name, row := range rows {
		client := s.client(kgo.ConsumeTopics(name))
		testbed.Must(t, client.ProduceSync(testbed.Context(t), &kgo.Record{Topic: name, Value: []byte(row.sent)}).FirstErr())
		s.want(s.stored(name, 1), "0 "+prefix(ids[name])+row.stored)
		if row.read == "" {
			row.read = row.sent
		}
		s.want(s.read(client, 1), "0 "+row.read)
	}
}

func TestConfluentsBytesPassValidationAndRedaction(t *testing.T) {
	const bytes = `{"type":"bytes"}`
	s := newScenario(t)
	s.register(s.subject, bytes)
	s.publish(people, s.schema(nil), testbed.With(s.schema(nil), object{"redact": []object{{"path": "$", "replace": "hidden"}}}), nil)
	s.start()
	s.python(s.throughGateway(), object{"topic": people, "subject": s.subject, "schema": bytes, "values": []string{`"a secret"`}})
	stored := string(s.stored(people, 1)[0].Value)
	if stored[5:] != "a secret" {
		t.Fatalf("the serializer wrote %q", stored)
	}
	s.want(s.read(s.reader(), 1), "0 "+stored[:5]+"hidden")
}

func TestALocalSchemaNeedNotBeARecordAndMustBeValidInJava(t *testing.T) {
	s := newScenario(t)
	folder := t.TempDir()
	for name, text := range map[string]string{
		"Person": person, "People": `// all of them` + "\n" + `{"type":"array","items":"Person"}`, "Flat": recordOf("Flat", "key", `"array","items":"string"`),
	} {
		testbed.Must(t, os.WriteFile(filepath.Join(folder, name+".avsc"), []byte(text), 0o600))
	}
	s.publish(people, s.schema(object{"path": folder, "name": "Flat", "from": "json"}), s.schema(object{"as": "json"}), nil)
	s.wantValidateErrors("a field's array needs an object of its own")
	s.config.Produce[people] = s.schema(object{"path": folder, "name": "People", "from": "json"})
	s.start()
	testbed.Must(t, s.send(s.client(), "["+asJSON("ada")+"]"))
	s.want(s.read(s.reader(), 1), "0 ["+asJSON("ada")+"]")
}

func TestAnUnknownFieldIsRefusedUnlessValidateIsOffAndANewlyRegisteredOneIsKept(t *testing.T) {
	s := newScenario(t)
	first := s.register(s.subject, person)
	s.publish(people, s.schema(object{"from": "json"}), nil, nil)
	s.publish("lax", s.schema(object{"from": "json", "validate": false}), nil, nil)
	s.start()
	strict := s.client()
	lax := s.client()
	sendLax := func(value string) {
		testbed.Must(t, lax.ProduceSync(testbed.Context(t), &kgo.Record{Topic: "lax", Value: []byte(value)}).FirstErr())
	}
	if err := s.send(strict, `{"name":"ada","pet":"cat"}`); !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("got %v, want it refused", err)
	}
	sendLax(`{"name":"ada","pet":"cat"}`)
	aged := asAvro(s.register(s.subject, agedPerson), "bob") + "\x02"
	sendLax(`{"name":"bob","age":1}`)
	s.want(s.stored("lax", 2), "0 "+asAvro(first, "ada"), "1 "+aged)
}

func TestConflictingSchemaHeadersAreRefusedAndANullOneIsAccepted(t *testing.T) {
	const header = "__value_schema_id"
	s := newScenario(t)
	first := s.register(s.subject, person)
	second := s.register(s.subject, agedPerson)
	s.publish(people, s.schema(nil), s.schema(object{"as": "json"}), nil)
	s.start()
	producer := s.client()
	conflicting := []kgo.RecordHeader{{Key: header, Value: []byte(prefix(second))}, {Key: header, Value: []byte(prefix(first))}}
	if err := producer.ProduceSync(testbed.Context(t), &kgo.Record{Value: []byte("\x06ada"), Headers: conflicting}).FirstErr(); !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("got %v, want it refused", err)
	}
	testbed.Must(t, producer.ProduceSync(testbed.Context(t), &kgo.Record{Value: []byte(asAvro(first, "bob")), Headers: []kgo.RecordHeader{{Key: header}}}).FirstErr())
	s.want(s.read(s.reader(), 1), "0 "+asJSON("bob"))
}

func TestATopicCarriesTheRecordTypesOfSeveralSubjects(t *testing.T) {
	s := newScenario(t)
	pet := s.subject + ".Pet"
	ada := asAvro(s.register(s.subject, person), "ada")
	rex := asAvro(s.register(pet, recordOf("Pet", "breed", `"string"`)), "pug")
	both := object{"registry": "hosted", "subjects": []string{s.subject, pet}}
	s.publish(people, object{"schema": both},
		object{"schema": testbed.With(both, object{"as": "json"}), "redact": []object{{"path": "$.name", "replace": "someone"}}}, nil)
	s.start()
	testbed.Must(t, s.send(s.client(), ada, rex))
	s.want(s.read(s.reader(), 2), "0 "+asJSON("someone"), `1 {"breed":"pug"}`)
}

func TestUnderTheManualsFluentdSettingsABadRecordFailsNoChunk(t *testing.T) {
	const example = "from: json, formatAsJsonWhenEncodeFailed: true}"
	if !strings.Contains(readFile(t, "../../docs/guides/schemas.md"), example) {
		t.Fatalf("docs/guides/schemas.md lacks %s", example)
	}
	s := newScenario(t)
	id := s.register(s.subject, person)
	s.publish(people, s.schema(object{"from": "json", "formatAsJsonWhenEncodeFailed": true}), nil, nil)
	s.start()
	// Like Fluentd, the client fails if any record of its chunk does.
	s.python(s.throughGateway(), object{"topic": people, "values": []string{asJSON("ada"), `{"name":7}`, asJSON("bob")}})
	s.want(s.stored(people, 3), "0 "+asAvro(id, "ada"), `1 {"name":7} headgate-unencoded=json`, "2 "+asAvro(id, "bob"))
}
