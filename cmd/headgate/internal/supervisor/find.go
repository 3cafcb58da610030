// Package supervisor finds a stock Envoy and Headgate's module for it, and runs Envoy as a child process.
package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const moduleFile = "libheadgate.so"

// Find returns the path of the Envoy to run: the given one, else HEADGATE_ENVOY, else envoy on the PATH.
func Find(given string) (string, error) {
	path, err := exec.LookPath(cmp.Or(given, os.Getenv("HEADGATE_ENVOY"), "envoy"))
	if err != nil {
		return "", fmt.Errorf("found no Envoy: %w\n%s", err, getEnvoy)
	}
	return filepath.Abs(path)
}

// FindModule returns the path of libheadgate.so: the given one, else HEADGATE_MODULE, else the one that was
// installed with the running program.
func FindModule(given string) (string, error) {
	candidates := []string{cmp.Or(given, os.Getenv("HEADGATE_MODULE"))}
	if candidates[0] == "" {
		program, err := os.Executable()
		if err != nil {
			return "", err
		}
		bin := filepath.Dir(program)
		candidates = []string{filepath.Join(bin, moduleFile), filepath.Join(bin, "..", "lib", moduleFile)}
	}
	path := firstFile(candidates)
	if path == "" {
		return "", fmt.Errorf("found no module at %s\n`make build` makes %s. Put it beside headgate, or name it with --module or HEADGATE_MODULE",
			strings.Join(candidates, " or "), moduleFile)
	}
	return filepath.Abs(path)
}

func firstFile(paths []string) string {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}
