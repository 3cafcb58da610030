package admin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/headgate/headgate/api"
)

// maxSocketPath is what fits in a sockaddr_un.
const maxSocketPath = 107

// DefaultSocket returns the path of the admin socket of a gateway whose first policy is p. admin.socket overrides it.
//
// The path is derived from the listener's name and its advertised addresses, which differ between the gateways of one host and
// survive most edits.
func DefaultSocket(p *api.Policy) string {
	// Protobuf's encodings may change between builds, so the fields are spelled out.
	identity := fmt.Sprintln(p.GetListener(), p.GetPorts().GetHost(), p.GetPorts().GetFirst(), p.GetSni().GetBrokers(), p.GetSidecar().GetBroker())
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%s/%x.sock", privateFolder(), sum[:8])
}

// privateFolder ignores TMPDIR, which a service and a shell seldom share.
func privateFolder() string { return fmt.Sprint("/tmp/headgate-", os.Geteuid()) }

// ListenDefaultSocket is [ListenSocket] for a path from [DefaultSocket], whose folder it makes.
func ListenDefaultSocket(path string) (net.Listener, error) {
	if err := makePrivate(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return ListenSocket(path)
}

func makePrivate(folder string) error {
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return checkPrivate(folder)
}

// checkPrivate rejects a folder that another user owns or can open.
func checkPrivate(folder string) error {
	info, err := os.Lstat(folder)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a folder that only this user can open", folder)
	}
	return nil
}

// CheckSocketPath rejects a path that cannot be that of a private socket.
func CheckSocketPath(path string) error {
	switch {
	case len(path) > maxSocketPath:
		return fmt.Errorf("%s has %d bytes, and a socket's path may have %d", path, len(path), maxSocketPath)
	case path == "" || path[0] == '@' || path[0] == 0:
		return fmt.Errorf("%q is not a file's path; a socket without a file is open to every user", path)
	}
	return nil
}

// ListenSocket makes a socket that only this user can open. It replaces one that a dead process has left, and nothing else.
func ListenSocket(path string) (net.Listener, error) {
	if err := CheckSocketPath(path); err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return nil, fmt.Errorf("%s exists and is not a socket", path)
		}
		if err := probe(path); !errors.Is(err, syscall.ECONNREFUSED) {
			return nil, fmt.Errorf("%s is in use, perhaps by another gateway", path)
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	// Linux creates the file with the socket's mode, so there is no moment at which other users could open it.
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return withDescriptor(raw, func(fd int) error { return syscall.Fchmod(fd, 0o600) })
	}}
	return config.Listen(context.Background(), "unix", path)
}

// FindSocket returns the socket of the running gateway that has these policies.
func FindSocket(policies []*api.Policy) (path string, err error) {
	for _, p := range policies {
		path = p.GetAdmin().GetSocket()
		if path != "" {
			return path, nil
		}
		path = DefaultSocket(p)
		err = checkPrivate(filepath.Dir(path))
		if err == nil {
			err = probe(path)
		}
		if err == nil {
			return path, nil
		}
	}
	return "", unreachable(err)
}

func probe(path string) error {
	conn, err := net.Dial("unix", path)
	if err != nil {
		return err
	}
	return conn.Close()
}

// peerUser is the context's key for the id of the user at the socket's other end.
type peerUser struct{}

func withPeerUser(ctx context.Context, conn net.Conn) context.Context {
	var peer *syscall.Ucred
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err == nil {
		err = withDescriptor(raw, func(fd int) (err error) {
			peer, err = syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
			return err
		})
	}
	if err != nil {
		return context.WithValue(ctx, peerUser{}, "unknown")
	}
	return context.WithValue(ctx, peerUser{}, peer.Uid)
}

func withDescriptor(raw syscall.RawConn, use func(fd int) error) (err error) {
	closed := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return errors.Join(closed, err)
}
