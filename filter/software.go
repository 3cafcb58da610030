package filter

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
)

const (
	// maxSoftwareText bounds a client id and a library's name with its version.
	maxSoftwareText = 128
	// softwareBytes of a first request are enough to hold both.
	softwareBytes = 1 << 10
)

// peekSoftware notes what the request at the front says of its client. A malformed one is left for its handler to refuse.
func (c *Conn) peekSoftware(size int) {
	header, err := wire.PeekRequestHeader(&c.out.requests, size)
	if err != nil {
		return
	}
	// Every version from 3 on starts with the library, so one that is too new for the gateway can be read too.
	namesLibrary := header.Key == kmsg.ApiVersions.Int16() && header.Version >= 3
	body, clientID := header.Open(&c.out.requests, namesLibrary)
	if c.software.ClientID == "" && body.Err() == nil {
		c.software.ClientID = clipText(clientID)
	}
	if c.software.Library == "" && namesLibrary {
		name := clipText(body.String())
		version := clipText(body.String())
		if body.Err() == nil {
			c.software.Library = strings.TrimSpace(clipText([]byte(name + " " + version)))
		}
	}
	c.seat.SetSoftware(c.software)
}

func clipText(text []byte) string {
	return strings.ToValidUTF8(string(text[:min(len(text), maxSoftwareText)]), "")
}
