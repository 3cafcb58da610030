package config

import (
	"bytes"
	"io"
	"os"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
)

// readFunc passes a file's content to consume.
type readFunc func(path string, consume func(io.Reader) error) error

func readFile(path string, consume func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return consume(file)
}

// secretSource is a reference to a secret, in a form that can be a map key.
type secretSource struct{ file, env string }

func sourceOf(ref *api.Secret) secretSource { return secretSource{ref.GetFile(), ref.GetEnv()} }

// secrets is always kept behind a pointer, so that printing a Config shows no value.
type secrets struct{ values map[secretSource]string }

// secretContent is the result of reading a secret.
type secretContent struct {
	text   string
	hasBOM bool // it began with a byte-order mark
	err    error
}

// fetchSecret reads each secret only once in a load, so that the value that is validated is the one that is served.
func (l *loader) fetchSecret(ref *api.Secret) secretContent {
	got, done := l.secretCache[sourceOf(ref)]
	if done {
		return got
	}
	var raw bytes.Buffer
	if path := ref.GetFile(); path != "" {
		got.err = l.readFile(path, func(file io.Reader) (err error) {
			got.text, err = secret.ReadFrom(io.TeeReader(file, &raw), "file "+path)
			return err
		})
	} else {
		raw.WriteString(os.Getenv(ref.GetEnv()))
		got.text, got.err = secret.Read(ref)
	}
	got.hasBOM = !strings.HasPrefix(raw.String(), got.text)
	l.secretCache[sourceOf(ref)] = got
	return got
}
