package config

import (
	"net/netip"

	"github.com/headgate/headgate/api"
)

// maxSocketPath is what fits in Linux's sockaddr_un.
const maxSocketPath = 107

func (l *loader) checkAudit(spec *api.Audit, at *location) {
	if spec != nil && spec.GetFile() == "" {
		l.errorf(at.field("file"), "the audit log needs a file, as in file: audit.jsonl")
	}
}

// checkAdmin validates the admin settings, and returns the port that they bind. A group without them binds the default port.
func (l *loader) checkAdmin(spec *api.Admin, at *location) []binding {
	switch socket := spec.GetSocket(); {
	case at.field("socket").isSet() && socket == "":
		l.errorf(at.field("socket"), "cannot be empty; give a path, or remove it")
	case len(socket) > maxSocketPath:
		l.errorf(at.field("socket"), "%q has %d bytes, and a socket's path may have %d; choose a shorter one, as in /run/headgate/admin.sock",
			socket, len(socket), maxSocketPath)
	}
	defaultBind := netip.MustParseAddrPort(api.Default_Admin_Bind)
	bind := l.parseBind(spec.GetBind(), int(defaultBind.Port()), at.field("bind"))
	if !bind.IsValid() {
		return nil
	}
	if !bind.Addr().IsLoopback() && spec.GetToken() != nil {
		l.warnf(at.field("bind"), "%s is not on loopback and has no TLS, so the token crosses the network in the clear", bind.Addr())
	}
	return []binding{{bind.Addr(), bind.Port(), bind.Port(), at.field("bind")}}
}
