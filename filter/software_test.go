package filter

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/admission"
)

func namingLibrary(version int16) *kmsg.ApiVersionsRequest {
	return &kmsg.ApiVersionsRequest{Version: version, ClientSoftwareName: "librdkafka", ClientSoftwareVersion: "2.0.2", NodeID: -1}
}

var testSoftware = admission.Software{ClientID: "test", Library: "librdkafka 2.0.2"}

func TestEventsNameTheClientsIDAndLibrary(t *testing.T) {
	t.Run("with a password", func(t *testing.T) {
		w := newWorld(t)
		s := w.connect(firstPort)
		call[*kmsg.ApiVersionsResponse](s, namingLibrary(3))
		s.authenticate()
		if got := w.lastEvent(Authenticated).Software; got != testSoftware {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("with a certificate, and a request that arrives in pieces", func(t *testing.T) {
		w := newWorld(t).credentials(&api.PolicyCredential{Certificate: uri("spiffe://acme/orders")})
		s := w.showing(orders)
		for piece := range slices.Chunk(s.frame(namingLibrary(4)), 4) {
			s.write(piece)
		}
		if got := w.lastEvent(Authenticated).Software; got != testSoftware {
			t.Errorf("got %+v", got)
		}
	})
}

func TestALibraryThatIsNamedAfterAuthenticationIsListedAndBounded(t *testing.T) {
	w := newWorld(t)
	s, request := w.connect(firstPort).authenticate(), namingLibrary(3)
	request.ClientSoftwareName = "\xff" + strings.Repeat("é", 1000)
	s.send(request)
	got := w.limits.Account("acme").OpenConnections()[0].Software().Library
	if len(got) > maxSoftwareText || !strings.HasPrefix(got, "éé") || strings.ToValidUTF8(got, "") != got {
		t.Errorf("got %q", got)
	}
}
