package filter

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

const (
	// maxSoftwareText bounds a client id, and a library's name with its version.
	maxSoftwareText = 128
	// softwareBytes of a request are enough to hold both.
	softwareBytes = 1 << 10
)

// Peer is what the proxy knows of a client's connection.
type Peer struct {
	// Direct is the socket's other end, and Claimed the client that a PROXY header names. Without one they are equal.
	Direct, Claimed netip.AddrPort
}

// Dialled is what a client asked for, which says which broker it wants, and what it showed in its TLS handshake.
type Dialled struct {
	Port        uint16
	ServerName  string
	Certificate policy.Certificate
}

// identity is all that is known of who the client is.
type identity struct {
	// Dialled must be set before the first bytes. Under TLS it is not known sooner.
	Dialled Dialled

	address  netip.AddrPort
	software admission.Software
	// principal is zero until the client has authenticated. Until then, named is the credential that it has claimed, if any.
	principal auth.Principal
	named     *policy.Credential
}

func (i *identity) credential() *policy.Credential { return cmp.Or(i.principal.Credential, i.named) }

func (i *identity) countedAddress() clientip.Address { return clientip.AddressOf(i.address.Addr()) }

// peekSoftware notes what the request at the front says of its client. A malformed one is left for its handler to refuse.
func (i *identity) peekSoftware(requests *wire.Editor, size int) {
	header, err := wire.PeekRequestHeader(requests, size)
	if err != nil {
		return
	}
	// Every version from 3 on starts with the library, so one that is too new for the gateway can be read too.
	namesLibrary := header.Key == kmsg.ApiVersions.Int16() && header.Version >= 3
	body, clientID := header.Open(requests, namesLibrary)
	if i.software.ClientID == "" && body.Err() == nil {
		i.software.ClientID = clipText(clientID)
	}
	if i.software.Library != "" || !namesLibrary {
		return
	}
	name := clipText(body.String())
	version := clipText(body.String())
	if body.Err() == nil {
		i.software.Library = strings.TrimSpace(clipText([]byte(name + " " + version)))
	}
}

func clipText(text []byte) string {
	return strings.ToValidUTF8(string(text[:min(len(text), maxSoftwareText)]), "")
}
