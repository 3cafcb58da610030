package avro

import (
	"fmt"
	"strings"
	"testing"
)

func user(fields ...string) string { return record("User", fields...) }

func TestAPathIsFollowedIntoAnotherVersion(t *testing.T) {
	const email, id = `email "string"`, `id "int"`
	contact := record("Contact", email)
	for _, c := range []struct{ name, reference, writer, rule, value, want string }{
		{"reordered", user(id, email), user(email, id), "$.email=x", `{"id":1,"email":"s"}`, `{"id":1,"email":"x"}`},
		{"with a new field", user(email), user(email, id), "$.email=x", `{"id":1,"email":"s"}`, `{"id":1,"email":"x"}`},
		{"before the field was added", user(id, email), user(id), "$.email=x", `{"id":1}`, `{"id":1}`},
		{"by the reference's alias", user(email + `,"aliases":["mail"]`), user(`mail "string"`), "$.email=x", `{"mail":"s"}`, `{"mail":"x"}`},
		{"by the writer's alias", user(email), user(`mail "string","aliases":["email"]`), "$.email=x", `{"mail":"s"}`, `{"mail":"x"}`},
		{"by a shared alias", user(email + `,"aliases":["old"]`), user(`mail "string","aliases":["old"]`), "$.email=x", `{"mail":"s"}`, `{"mail":"x"}`},
		{"made nullable", user(email), user(`email ["null","string"]`), "$.email=x", `{"email":"s"}`, `{"email":"x"}`},
		{"widened", user(id), user(`id "double"`), "$.id=0", `{"id":7.5}`, `{"id":0}`},
		{
			"in a renamed record", user(`c ` + contact), user(`c ["null",` + record("Other", email) + `]`), "$.c.email=x",
			`{"c":{"email":"s"}}`, `{"c":{"email":"x"}}`,
		},
		{
			"through an alias in an array", user(`list ` + arrayOf(contact)), user(`all ` + arrayOf(contact) + `,"aliases":["list"]`),
			"$.list[*].email=x", `{"all":[{"email":"s"}]}`, `{"all":[{"email":"x"}]}`,
		},
		{
			"added to another branch", unionOf(contact, user(id)), unionOf(contact, user(id, email)), "$.email=x",
			`{"id":1,"email":"s"}`, `{"id":1,"email":"x"}`,
		},
		{
			"past a branch that it never entered", unionOf(contact, user(id), `"long"`), unionOf(contact, user(id, `n "int"`), `"long"`),
			"$.email=x", `{"id":1,"n":2}`, `{"id":1,"n":2}`,
		},
		{"to new fields by a wildcard", user(email), user(email, `phone "string"`), "$.*=x", `{"email":"s","phone":"t"}`, `{"email":"x","phone":"x"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := compile(t, c.writer)
			got := redactEveryWay(t, p, compile(t, c.reference), rulesOf(t, c.rule), fromJSON(t, p, c.value))
			wantSameJSON(t, got.json, c.want)
			wantSameJSON(t, toJSON(t, p, got.avro), c.want)
		})
	}
}

func TestAVersionThatMayHoldTheDataElsewhereIsRejected(t *testing.T) {
	const email, id = `email "string"`, `id "int"`
	contact := record("Contact", email)
	for _, c := range []struct{ name, reference, writer, rule, want string }{
		{"renamed without an alias", user(id, email), user(id, `mail "string"`), "$.email", "unknown field mail"},
		{"its parent renamed", user(`c ` + contact), user(`d ` + contact), "$.c.email", "unknown field d"},
		{"renamed in an array", arrayOf(contact), arrayOf(record("Contact", `mail "string"`)), "$[*].email", "unknown field mail"},
		{"renamed under a wildcard", user(`c ` + contact), user(`d ` + record("D", `mail "string"`)), "$.*.email", "unknown field d"},
		{"moved down", user(email, `c `+record("Contact", id)), user(`c ` + record("Contact", id, email)), "$.email", "moved to record Contact"},
		{"moved up", user(`c ` + contact), user(email, `c `+record("Contact")), "$.c.email", "moved to record User"},
		{"flattened into text", user(`c ` + contact), user(`c "string"`), "$.c.email", "has string where the path expects record Contact"},
		{"wrapped in an array", user(`c ` + contact), user(`c ` + arrayOf(contact)), "$.c.email", "has array where"},
		{"in a new branch", unionOf(contact), unionOf(contact, user(`mail "string"`)), "$.email", "unknown field mail"},
		{"in a twin of a branch that the path skips", unionOf(contact, record("a.User", id)), unionOf(record("b.User", `mail "string"`)), "$.email", "unknown field mail"},
		{"another schema altogether", user(email), `"bytes"`, "$.email", "has bytes where"},
		{"of a type that the constant does not fit", user(email), user(`email "long"`), "$.email=x", "does not fit long"},
		{"absent from the reference", user(id), user(id, email), "$.email", "matches nothing"},
	} {
		t.Run(c.name, func(t *testing.T) {
			rules := rulesOf(t, c.rule)
			_, err := compile(t, c.writer).Redaction(rules, compile(t, c.reference))
			if got := fmt.Sprint(err); !strings.Contains(got, c.want) || !strings.Contains(got, rules[0].Path.String()) {
				t.Errorf("got %v, want the path and %q", err, c.want)
			}
		})
	}
}

func TestWildcardsThroughAWideRecursiveTypeAreResolvedOnce(t *testing.T) {
	fields := []string{`secret "string"`}
	for i := range 30 {
		fields = append(fields, fmt.Sprintf(`f%d ["null","User"]`, i))
	}
	p := compile(t, user(fields...))
	const depth = MaxPathSteps - 1
	value := strings.Repeat(`{"secret":"","f7":`, depth) + `{"secret":"hidden"}` + strings.Repeat("}", depth)
	rules := rulesOf(t, "$"+strings.Repeat(".*", depth)+".secret=x")
	got := redactEveryWay(t, p, compile(t, user(fields...)), rules, fromJSON(t, p, value))
	if strings.Contains(got.json, "hidden") || strings.Count(got.json, `"x"`) != 1 {
		t.Errorf("got %s", got.json)
	}
}
