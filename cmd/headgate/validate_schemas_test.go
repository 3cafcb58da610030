package main

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

func TestConnectChecksRedactionsAgainstTheRegistrysSchemaAndWritesNothing(t *testing.T) {
	const connect = "headgate validate -c examples/minimal.yaml --connect"
	registry := srfake.New()
	defer registry.Close()
	registry.SeedSchema("orders", 1, 7, sr.Schema{Schema: `{"type":"record","name":"Order","fields":[{"name":"email","type":"string"}]}`})
	s := newShell(t)
	s.edit("groups:", fmt.Sprintf("registries: {sr: {url: %q}}\ngroups:", registry.URL()))
	s.edit("produce: {}", `produce: {schema: {registry: sr, subject: new, definition: '"int"'}}`)
	s.edit("consume: {}", "consume: {schema: {registry: sr, subject: orders}, redact: [{path: $.email, replace: x}]}")
	s.run(connect, exitOK, "orders, to produce: the first gateway will register", "orders, to consume: id 7")
	if registry.SubjectExists("new") {
		t.Error("the local schema was registered")
	}
	s.edit("$.email", "$.emial")
	s.run("headgate validate -c examples/minimal.yaml", exitOK, `consumers see "x" in place of $.emial`)
	s.run(connect, exitFailed, "error: orders, to consume: ", "registry sr has problems")
	s.edit("subject: orders", "subject: absent")
	s.run(connect, exitFailed, `subject "absent": the registry has no such subject`)

	s.edit("subject: absent", "subject: new")
	s.edit(`'"int"'`, `'{"type":"record","name":"Order","fields":[{"name":"email","type":"string"}]}'`)
	s.run(connect, exitFailed, "error: orders, to consume: ", "emial")
	s.edit("$.emial", "$.email")
	s.run(connect, exitOK, "orders, to consume: the subject is there, or comes with the first gateway")
}

func TestTheExampleOfASchemaAddsToTheMinimalConfiguration(t *testing.T) {
	s := newShell(t)
	s.provideSecrets()
	s.edit("virtualTopics:\n", blocks(t, "docs/guides/schemas.md", "yaml")[0])
	s.run("headgate validate -c examples/minimal.yaml", exitOK, "producers send JSON", "consumers get JSON", "in place of $.city")
}
