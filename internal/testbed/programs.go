// Package testbed starts the real programs that tests and benchmarks run against: gateways, Kafka clusters and proxies.
// Everything listens on loopback, keeps its files in a temporary folder and stops when the test ends.
package testbed

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// T is the part of testing.TB that the testbed needs. The benchmark, which is not a test, has its own.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// Envoy returns the path of the Envoy to test with: HEADGATE_ENVOY, or the one that make installs.
func Envoy(t T) string {
	t.Helper()
	if path := os.Getenv("HEADGATE_ENVOY"); path != "" {
		return path
	}
	return Built(t, ".tools/bin/envoy", "test")
}

// Module returns the path of libheadgate.so.
func Module(t T) string {
	t.Helper()
	return Built(t, "bin/libheadgate.so", "build")
}

// CLI returns the path of the headgate command.
func CLI(t T) string {
	t.Helper()
	return Built(t, "bin/headgate", "build")
}

// Built returns the absolute path of something that a make target puts in the checkout.
func Built(t T, path, target string) string {
	t.Helper()
	full := filepath.Join(checkout(t), path)
	if _, err := os.Stat(full); err != nil {
		t.Fatalf("%s is missing: run make %s", path, target)
	}
	return full
}

func checkout(t T) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("the working directory is outside the checkout")
	return ""
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// WantError ends the test unless there is an error that holds every phrase.
func WantError(t T, err error, phrases ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }) {
		t.Fatalf("got %v, want an error that says %q", err, phrases)
	}
}
