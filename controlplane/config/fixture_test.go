package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
)

// validConfig has no error and gives no warning. The tests edit it.
const validConfig = `clusters:
  main:
    bootstrap: [kafka-1:9092]
groups:
  external:
    listeners:
      public:
        cluster: main
        bind: 127.0.0.1:9192
        ports: {host: localhost, first: 9193, brokerIds: 0-3}
virtualTopics:
  orders:
    cluster: main
    source: internal.orders.v3
    groups: [external]
    produce: {}
    consume: {}
subscriptions:
  acme:
    credentials:
      - {username: acme, password: {file: acme.password}}
    produce: [orders]
    consume: [orders]
`

// Parts of validConfig that many tests edit.
const (
	bootstrapLine = "bootstrap: [kafka-1:9092]"
	bindLine      = "bind: 127.0.0.1:9192"
	portsLine     = "ports: {host: localhost, first: 9193, brokerIds: 0-3}"
	passwordRef   = "{file: acme.password}"
	lastLine      = "consume: [orders]"
)

const (
	password = "hunter2"
	// mark is the comment that an edit puts on each line for which a problem is expected.
	mark = "#!"
	// In an edit, these start another setting of the listener, another listener and another group.
	inListener = "\n        "
	inGroup    = "\n      "
	inGroups   = "\n  "

	gatewayTLS = "tls: {cert: {file: gateway.pem}, key: {file: gateway.key}}"
)

// edited returns validConfig with the first occurrence of each old text replaced by the new text that follows it.
func edited(t *testing.T, oldAndNew ...string) string {
	text := validConfig
	for pair := range slices.Chunk(oldAndNew, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("there is no %q to edit", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

// folder is a directory with a configuration and its secrets.
type folder string

func newFolder(t *testing.T) folder {
	f := folder(t.TempDir())
	f.write(t, "acme.password", password)
	for name, host := range map[string]string{"gateway": "localhost", "other": "other.example"} {
		_, err := certs.Folder(f).Issue(name, []string{host}, false)
		testbed.Must(t, err)
	}
	return f
}

func (f folder) write(t testing.TB, name, content string) string {
	path := filepath.Join(string(f), name)
	testbed.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (f folder) read(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join(string(f), name))
	testbed.Must(t, err)
	return string(content)
}

func (f folder) load(t *testing.T, text string) *config.Config {
	t.Helper()
	loaded, err := config.Load(f.write(t, "headgate.yaml", text))
	testbed.Must(t, err)
	return loaded
}

func (f folder) loadErrors(t *testing.T, text string) config.Problems {
	t.Helper()
	loaded, err := config.Load(f.write(t, "headgate.yaml", text))
	problems, ok := errors.AsType[config.Problems](err)
	if !ok || loaded != nil {
		t.Fatalf("got %v, want the file rejected for its errors", err)
	}
	return problems
}

// expect checks that there is exactly one problem for each mark in text, in order, and that none contains the password.
func expect(t *testing.T, text string, problems config.Problems, wantText ...string) {
	t.Helper()
	var marked []int
	for i, line := range strings.Split(text, "\n") {
		for range strings.Count(line, mark) {
			marked = append(marked, i+1)
		}
	}
	if len(problems) != len(wantText) || len(marked) != len(wantText) {
		t.Fatalf("want %q on lines %v, got:\n%v", wantText, marked, problems)
	}
	for i, problem := range problems {
		printed := problem.String()
		if filepath.Base(problem.File) != "headgate.yaml" || problem.Line != marked[i] || !strings.Contains(printed, wantText[i]) {
			t.Errorf("want %q on line %d, got:\n%v", wantText[i], marked[i], problem)
		}
		if strings.Contains(printed, password) {
			t.Errorf("the password is in: %v", problem)
		}
	}
}

// change is one edit of validConfig, with the message that is expected for its marked line.
type change struct{ name, old, with, wantText string }

func (f folder) rejects(t *testing.T, changes []change) {
	for _, c := range changes {
		t.Run(c.name, func(t *testing.T) {
			text := edited(t, c.old, c.with)
			expect(t, text, f.loadErrors(t, text), c.wantText)
		})
	}
}
