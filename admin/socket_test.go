package admin

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

func TestASocketIsPrivateAndReplacesOnlyADeadOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	first, err := ListenSocket(path)
	testbed.Must(t, err)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	_, err = ListenSocket(path)
	testbed.WantError(t, err, "in use")

	first.(*net.UnixListener).SetUnlinkOnClose(false)
	testbed.Must(t, first.Close())
	second, err := ListenSocket(path)
	testbed.Must(t, err)
	testbed.Must(t, second.Close())

	testbed.Must(t, os.WriteFile(path, nil, 0o600))
	_, err = ListenSocket(path)
	testbed.WantError(t, err, "is not a socket")
}

func TestAPathThatCannotBeAPrivateSocketIsRefused(t *testing.T) {
	testbed.WantError(t, CheckSocketPath("@abstract"), "open to every user")
	testbed.WantError(t, CheckSocketPath("/"+strings.Repeat("x", maxSocketPath)), "may have 107")
}

func TestTheDefaultFolderMustBePrivate(t *testing.T) {
	shared, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	testbed.Must(t, os.Chmod(shared, 0o755))
	testbed.Must(t, os.Symlink(t.TempDir(), link))
	for _, folder := range []string{shared, link} {
		_, err := ListenDefaultSocket(filepath.Join(folder, "s"))
		testbed.WantError(t, err, "only this user")
	}
}

func TestTheDefaultSocketIsFoundWhicheverListenerLoadedFirst(t *testing.T) {
	first := uint32(testbed.FreePorts(t, 2))
	at := func(name string, port uint32) *api.Policy {
		return &api.Policy{Listener: name, Routing: &api.Policy_Ports{Ports: &api.PortsRouting{Host: t.Name(), First: port}}}
	}
	path := DefaultSocket(at("g/b", first))
	listener, err := ListenDefaultSocket(path)
	testbed.Must(t, err)
	defer listener.Close()
	if found, err := FindSocket([]*api.Policy{at("g/a", first), at("g/b", first)}); found != path {
		t.Errorf("found %q, %v", found, err)
	}
	_, err = FindSocket([]*api.Policy{at("g/b", first+1)})
	testbed.WantError(t, err, "no gateway answers")
}
