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

// source is a reference to a secret, as a map's key.
type source struct{ file, env string }

func sourceOf(ref *api.Secret) source { return source{ref.GetFile(), ref.GetEnv()} }

// secrets stands behind a pointer, so that printing a Config shows no value.
type secrets struct{ values map[source]string }

type fetched struct {
	text   string
	marked bool // it began with a byte-order mark
	err    error
}

// fetch reads each secret once in a load, so that what is checked is what is served.
func (l *loader) fetch(ref *api.Secret) fetched {
	got, done := l.fetched[sourceOf(ref)]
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
	got.marked = !strings.HasPrefix(raw.String(), got.text)
	l.fetched[sourceOf(ref)] = got
	return got
}
