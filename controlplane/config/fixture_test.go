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

// sound has no mistake and gives no warning. The tests edit it.
const sound = `clusters:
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

// Parts of sound that many tests edit.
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

// edited returns sound with each old text, at its first place, replaced by the new one after it.
func edited(t *testing.T, oldAndNew ...string) string {
	text := sound
	for pair := range slices.Chunk(oldAndNew, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("there is no %q to edit", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

// folder holds a configuration and its secrets.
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

func (f folder) mistakes(t *testing.T, text string) config.Problems {
	t.Helper()
	loaded, err := config.Load(f.write(t, "headgate.yaml", text))
	problems, ok := errors.AsType[config.Problems](err)
	if !ok || loaded != nil {
		t.Fatalf("got %v, want the file refused for its mistakes", err)
	}
	return problems
}

// expect holds the problems to the marked lines of text, in order, with nothing besides and no password in any.
func expect(t *testing.T, text string, problems config.Problems, says ...string) {
	t.Helper()
	var marked []int
	for i, line := range strings.Split(text, "\n") {
		for range strings.Count(line, mark) {
			marked = append(marked, i+1)
		}
	}
	if len(problems) != len(says) || len(marked) != len(says) {
		t.Fatalf("want %q on lines %v, got:\n%v", says, marked, problems)
	}
	for i, problem := range problems {
		printed := problem.String()
		if filepath.Base(problem.File) != "headgate.yaml" || problem.Line != marked[i] || !strings.Contains(printed, says[i]) {
			t.Errorf("want %q on line %d, got:\n%v", says[i], marked[i], problem)
		}
		if strings.Contains(printed, password) {
			t.Errorf("the password is in: %v", problem)
		}
	}
}

// change is one edit of sound, with what must be said of its marked line.
type change struct{ name, old, with, says string }

func (f folder) refuses(t *testing.T, changes []change) {
	for _, c := range changes {
		t.Run(c.name, func(t *testing.T) {
			text := edited(t, c.old, c.with)
			expect(t, text, f.mistakes(t, text), c.says)
		})
	}
}
