package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	configFile  = "envoy.yaml"
	adminSocket = "admin.sock"
)

// The descriptors under which Envoy finds its extra files.
const (
	folderFD = 3 + iota
	drainFD
	socketFD
)

// privateFolder holds Envoy's configuration and its admin socket, where only this user can reach them.
type privateFolder struct {
	dir *os.File
}

func newPrivateFolder() (*privateFolder, error) {
	path, err := os.MkdirTemp("", "headgate-")
	if err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	return &privateFolder{dir: dir}, nil
}

func (f *privateFolder) write(config []byte) error {
	return os.WriteFile(filepath.Join(f.dir.Name(), configFile), config, 0o600)
}

func (f *privateFolder) remove() {
	// A failure to clean up is no reason to stop a gateway.
	_ = f.dir.Close()
	_ = os.RemoveAll(f.dir.Name())
}

// args point Envoy at the folder, which it must get as its first extra file.
func (f *privateFolder) args() []string {
	return []string{
		"--config-path", filepath.Join(f.dir.Name(), configFile),
		"--config-yaml", fmt.Sprintf("admin: {address: {pipe: {path: %s}}}", socketPath(folderFD, adminSocket)),
	}
}

// socketPath goes through the folder's descriptor, since a socket's path may have 107 bytes and TMPDIR more.
func socketPath(folder uintptr, name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", folder, name)
}

// ready asks Envoy whether its workers accept connections on every listener. Its own /ready is not enough: Envoy drops a listener
// that it can bind but not listen on, and still reports that it is live. With skipListeners, any answer without a failure counts.
func (f *privateFolder) ready(ctx context.Context, skipListeners bool) (bool, error) {
	text, err := f.get(ctx, "/stats?filter=^listener_manager")
	if err != nil {
		return false, nil //nolint:nilerr // Until Envoy has made its socket, no answer means not yet.
	}
	stats := strings.Split(text, "\n")
	if slices.ContainsFunc(stats, func(line string) bool {
		count, found := strings.CutPrefix(line, "listener_manager.listener_create_failure: ")
		return found && count != "0"
	}) {
		return false, errors.New("a listener failed")
	}
	return skipListeners || slices.Contains(stats, "listener_manager.workers_started: 1"), nil
}

func (f *privateFolder) get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://envoy"+path, nil)
	if err != nil {
		return "", err
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socketPath(f.dir.Fd(), adminSocket))
		},
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
