package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// checkAsEditor checks YAML against the committed schema.
func checkAsEditor(t *testing.T, text string) error {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	var document object
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	instance := must(jsonschema.UnmarshalJSON(bytes.NewReader(must(asJSON(document)))))
	return must(compiler.Compile("../../headgate.schema.json")).Validate(instance)
}

func TestTheSchemaAcceptsEveryExampleOfAConfiguration(t *testing.T) {
	checked := 0
	for _, path := range must(filepath.Glob("../../../examples/*.yaml")) {
		if text := string(must(os.ReadFile(path))); regexp.MustCompile(`(?m)^groups:`).MatchString(text) {
			checked++
			if err := checkAsEditor(t, text); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	if checked < 4 {
		t.Errorf("only %d examples were found", checked)
	}
}

func TestTheSchemaRejectsInvalidSettings(t *testing.T) {
	const good = `
clusters: {main: {bootstrap: [kafka:9092]}}
groups:
  external:
    security: {connection: {perSubLimit: -1, closeDelayMs: 0}}
    listeners:
      public: {cluster: main, bind: "127.0.0.1:9192", ports: {host: localhost, first: 9193, brokerIds: 1}}
subscriptions:
  acme: {credentials: [{username: 007, password: {env: P}, expires: "2040-01-01T00:00:00Z"}], suspended: false}
`
	if err := checkAsEditor(t, good); err != nil {
		t.Fatal(err)
	}
	for _, edit := range []struct{ from, to, wantError string }{
		{"bind:", "bnid:", "'bnid' not allowed"},
		{"cluster: main, ", "", "missing property 'cluster'"},
		{"bootstrap: [kafka:9092]", "", "missing property 'bootstrap'"},
		{"[kafka:9092]", "kafka:9092", "want array"},
		{"external:", "ex.ternal:", "does not match pattern"},
		{"first: 9193", "first: 0", "minimum"},
		{"perSubLimit: -1", "perSubLimit: 0", "'not' failed"},
		{"perSubLimit: -1", "perSubLimit: -2", "minimum"},
		{"closeDelayMs: 0", "closeDelayMs: 600001", "maximum"},
		{"closeDelayMs: 0", "closeDelayMs: 8s", "want integer"},
		{"ports: {", "sni: {brokers: b}, ports: {", "'oneOf' failed"},
		{"{env: P}", "hunter2", "want object"},
		{"{env: P}", "{}", "'oneOf' failed"},
		{"{env: P}", "{env: P}, verifier: v", "'oneOf' failed"},
		{"T00:00:00Z", "", "date-time"},
		{"suspended: false", "suspended: maybe", "want boolean"},
	} {
		err := checkAsEditor(t, strings.Replace(good, edit.from, edit.to, 1))
		if err == nil || !strings.Contains(err.Error(), edit.wantError) {
			t.Errorf("%q for %q gives %v, and should give %s", edit.to, edit.from, err, edit.wantError)
		}
	}
}
