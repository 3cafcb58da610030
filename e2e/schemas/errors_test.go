//go:build e2e

package schemas

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// wantValidateErrors runs validate --connect, which must fail and print each part or, if there are none, succeed.
func (s *scenario) wantValidateErrors(parts ...string) {
	s.Helper()
	printed, err := testbed.Command(testbed.CLI(s), "validate", "--connect", "-c", s.config.Write(s)).CombinedOutput()
	if (err != nil) != (len(parts) > 0) || err == nil && strings.Contains(string(printed), "cannot check the latest records") {
		s.Fatalf("validate ends in %v, and prints:\n%s", err, printed)
	}
	for _, part := range parts {
		if !strings.Contains(string(printed), part) {
			s.Fatalf("validate does not say %q:\n%s", part, printed)
		}
	}
}

func TestConsumersWaitAtAVersionThatTheGatewayCannotUse(t *testing.T) {
	s := newScenario(t)
	fake := s.useFakeRegistry()
	unusable := fake.add(s.subject, object{"schemaType": "PROTOBUF", "schema": `syntax = "proto3";`})
	usable := fake.add(s.subject, object{"schema": person})
	s.publish(people, nil, s.schema(object{"as": "json"}), nil)
	s.wantValidateErrors(`version 1 of subject "` + s.subject + `" cannot be used`)
	gateway := s.start()
	consumer := s.reader()
	s.store(asAvro(usable, "ada"))
	s.store(asAvro(unusable, "bob"))
	s.want(s.read(consumer, 1), "0 "+asJSON("ada"))
	gateway.AwaitLog("consumers will wait at its records")
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second) // longer than an unknown id waits
	defer cancel()
	if records := consumer.PollFetches(ctx).Records(); len(records) > 0 {
		t.Fatalf("the consumer is given %+v", records[0])
	}

	fake.purge(s.subject, 1)
	s.want(s.read(consumer, 1), "1  headgate-withheld=unknown_schema")
}

func TestNoJSONIsStoredUnderAnEncryptingRule(t *testing.T) {
	s := newScenario(t)
	rule := object{"name": "pii", "kind": "TRANSFORM", "type": "ENCRYPT", "mode": "WRITEREAD", "tags": []string{"PII"}}
	s.useFakeRegistry().add(s.subject, object{"schema": person, "ruleSet": object{"domainRules": []object{rule}}})
	s.publish(people, s.schema(object{"from": "json", "formatAsJsonWhenEncodeFailed": true}), nil, nil)
	s.wantValidateErrors(`the rule "pii" of type "ENCRYPT", which the gateway does not run`)
	s.start().AwaitLog("encodes no JSON under it")
	if s.send(s.client(kgo.RecordRetries(1), kgo.DisableIdempotentWrite()), asJSON("a secret")) == nil {
		t.Error("the record was taken")
	}
	s.store("marker")
	s.want(s.stored(people, 1), "0 marker")
}

func TestValidateFindsLatestRecordsThatWouldBeWithheld(t *testing.T) {
	s := newScenario(t)
	id := s.register(s.subject, person)
	hidden := object{"redact": []object{{"path": "$.name", "replace": "someone"}}}
	s.publish(people, nil, hidden, nil)
	s.config = cluster.WithPrintedACLs(s, s.config)
	s.wantValidateErrors()
	s.store(asAvro(id, "ada"), asAvro(id, "bob"))
	s.wantValidateErrors("2 of the latest 2 records", "withheld as invalid_json")
	s.config.Consume[people] = testbed.With(s.schema(nil), hidden)
	s.wantValidateErrors()
	s.register(s.subject, recordOf("Person", "surname", `"string"`))
	s.register(s.subject, agedPerson)
	s.wantValidateErrors("cannot be redacted")
}
