// Package secret reads the secrets that a configuration or a policy refers to, from files and environment variables. Start at
// [Read]. A [Bundle] reads all the secrets for one server, and detects when they change.
package secret

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/headgate/headgate/api"
)

// RevokeAfter is how long a secret that grants access stays valid after its file disappears. That is long enough for an editor
// or a kubelet to replace the file.
const RevokeAfter = 5 * time.Second

// maxSize is large enough for the largest bundles of authorities.
const maxSize = 4 << 20

// Read returns the text that ref names, without the byte-order mark and final line ends that editors add.
// Its errors never hold the value.
func Read(ref *api.Secret) (string, error) {
	raw, origin, err := readRaw(ref)
	if err != nil {
		return "", err
	}
	return trimText(raw, origin)
}

// ReadFrom is [Read] for a stream, which its errors call origin.
func ReadFrom(stream io.Reader, origin string) (string, error) {
	raw, err := readAll(stream, origin)
	if err != nil {
		return "", err
	}
	return trimText(raw, origin)
}

func readRaw(ref *api.Secret) (raw, origin string, err error) {
	switch source := ref.GetSource().(type) {
	case *api.Secret_File:
		file, err := os.Open(source.File)
		if err != nil {
			return "", "", err
		}
		defer file.Close()
		origin = "file " + source.File
		raw, err = readAll(file, origin)
		return raw, origin, err
	case *api.Secret_Env:
		origin = "environment variable " + source.Env
		raw, ok := os.LookupEnv(source.Env)
		if !ok {
			return "", "", fmt.Errorf("%s is not set", origin)
		}
		return raw, origin, nil
	default:
		return "", "", errors.New("a secret is written as {file: PATH} or {env: NAME}")
	}
}

func readAll(stream io.Reader, origin string) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(stream, maxSize+1))
	if len(raw) > maxSize {
		return "", fmt.Errorf("%s is larger than %d MiB, the limit for a secret", origin, maxSize>>20)
	}
	return string(raw), err
}

func trimText(raw, origin string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w", origin, err)
	}
	text = strings.TrimRight(text, "\r\n")
	if text == "" {
		return "", fmt.Errorf("%s is empty", origin)
	}
	return text, nil
}
