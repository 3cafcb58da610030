package config

import (
	"net/netip"

	"github.com/headgate/headgate/api"
)

// maxSocketPath is what fits in Linux's sockaddr_un.
const maxSocketPath = 107

func (l *loader) checkAudit(spec *api.Audit, at *location) {
	if spec != nil && spec.GetFile() == "" {
		l.refuse(at.at("file"), "the audit log needs a file, as in file: audit.jsonl")
	}
}

// checkAdmin returns the port that the admin address takes. A group that says nothing of it has the default.
func (l *loader) checkAdmin(spec *api.Admin, at *location) []binding {
	switch socket := spec.GetSocket(); {
	case at.at("socket").written() && socket == "":
		l.refuse(at.at("socket"), "cannot be empty; give a path, or remove it")
	case len(socket) > maxSocketPath:
		l.refuse(at.at("socket"), "%q has %d bytes, and a socket's path may have %d; choose a shorter one, as in /run/headgate/admin.sock",
			socket, len(socket), maxSocketPath)
	}
	usual := netip.MustParseAddrPort(api.Default_Admin_Bind)
	bind := l.parseBind(spec.GetBind(), int(usual.Port()), at.at("bind"))
	if !bind.IsValid() {
		return nil
	}
	if !bind.Addr().IsLoopback() && spec.GetToken() != nil {
		l.warn(at.at("bind"), "%s is beyond loopback and has no TLS, so the token crosses the network in the clear", bind.Addr())
	}
	return []binding{{bind.Addr(), bind.Port(), bind.Port(), at.at("bind")}}
}
