package filter

import (
	"bytes"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// A connection may allocate so much in all, and so much more for each byte that it is sent. A decoded list entry can
// take one byte on the wire and about a hundred in memory, and lists nest.
const fixedBudget, budgetPerByte = 256 << 10, 512

// A stage brings a connection to a point at which it is sent any bytes.
type stage func(t *testing.T) *socket

func stages() []stage {
	all := []stage{
		func(t *testing.T) *socket { return newWorld(t).connect(firstPort) },
		func(t *testing.T) *socket { return newWorld(t).linked() },
		func(t *testing.T) *socket { return sidecarWorld(t).connect(firstPort) },
		func(t *testing.T) *socket {
			s := sidecarWorld(t).connect(firstPort)
			s.viaBroker("alice", password)
			return s
		},
		func(t *testing.T) *socket {
			s := tokenWorld(t).connect(firstPort)
			s.bear("", "first")
			return s.link()
		},
		func(t *testing.T) *socket {
			return newWorld(t).credentials(&api.PolicyCredential{Certificate: uri("spiffe://acme/orders")}).showing(orders)
		},
		func(t *testing.T) *socket {
			w := newWorld(t)
			w.spec.SignIn, w.spec.Subscription = "none", "acme"
			w.publish()
			return w.connect(firstPort)
		},
	}
	for version := range int16(2) {
		for _, mechanism := range []string{policy.Plain, policy.ScramSHA256, policy.OAuthBearer} {
			all = append(all, func(t *testing.T) *socket {
				w := newWorld(t)
				if mechanism == policy.OAuthBearer {
					w = tokenWorld(t)
				}
				s := w.connect(firstPort)
				s.send(handshake(version, mechanism))
				return s
			}, func(t *testing.T) *socket {
				s := sidecarWorld(t).connect(firstPort)
				s.send(handshake(version, mechanism))
				s.brokerDecides(new(auth.Conversation))
				return s
			})
		}
	}
	return all
}

func allocatedBy(run func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// feedFuzzInput sends data in two parts and then leaves. The connection must end, within its budget, and give back what it held.
func (s *socket) feedFuzzInput(data []byte, cut int) {
	allocated := allocatedBy(func() {
		for _, part := range [][]byte{data[:cut], data[cut:], nil} {
			if s.closed == StayOpen {
				s.call(input{FromClient: [][]byte{bytes.Clone(part)}, ClientEnded: part == nil})
				s.pass(0)
			}
		}
		s.pass(time.Hour)
	})
	s.expectOpen(false)
	if s.held(policy.RequestMemory) != 0 || allocated > fixedBudget+budgetPerByte*len(data) {
		s.t.Fatalf("%d bytes allocated and %d still reserved, for %q", allocated, s.held(policy.RequestMemory), data)
	}
}

func FuzzNoInputAtAnyStageOfAuthenticationOutlastsItsClientOrItsBudget(f *testing.F) {
	var seeds [][]byte
	for _, message := range []string{"\x00acme\x00guess", "n,,n=acme,r=x", "n,,\x01auth=Bearer first\x01\x01", "n,,\x01auth=Bearer e30.eyJzdWIiOiJhIn0.\x01\x01"} {
		seeds = append(seeds, append(wire.AppendInt32(nil, int32(len(message))), message...),
			wire.RequestFrame(1, nil, &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte(message)}))
	}
	for _, request := range []kmsg.Request{
		&kmsg.ApiVersionsRequest{Version: 3}, handshake(1, policy.OAuthBearer), heartbeat(), fetch(), produce(1, 100, "orders", "x"),
		&kmsg.CreateTopicsRequest{Version: 7, Topics: make([]kmsg.CreateTopicsRequestTopic, 2)},
	} {
		seeds = append(seeds, wire.RequestFrame(1, nil, request))
	}
	// Each claims far more than it brings.
	seeds = append(seeds, wire.SetSize(wire.RequestFrame(1, nil, heartbeat()), 1<<20), wire.SetSize(wire.RequestFrame(1, nil, produce(1, 100, "orders")), 90<<20))
	all := stages()
	for i := range all {
		for _, seed := range seeds {
			f.Add(uint8(i), uint16(7), seed)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, cut uint16, data []byte) {
		all[int(which)%len(all)](t).feedFuzzInput(append([]byte{}, data...), int(cut)%(len(data)+1))
	})
}

// A decoder that believed such a count would loop or allocate by it. Fuzzers seldom find one.
func TestAHugeCountAnywhereInAnyRequestIsNotBelieved(t *testing.T) {
	counts := [][]byte{{0xff, 0xff, 0xff, 0xff, 0x07}, {0xff, 0xff, 0xff, 0xff, 0x0f}, {0x7f, 0xff, 0xff, 0xff}}
	for key := range int16(kmsg.MaxKey + 1) {
		request := kmsg.RequestForKey(key)
		request.SetVersion(request.MaxVersion())
		frame := wire.RequestFrame(1, nil, request)
		for at := wire.RequestHeaderBytes; at < len(frame); at++ {
			for _, count := range counts {
				w := newWorld(t)
				if key != kmsg.ApiVersions.Int16() {
					w.spec.SignIn, w.spec.Subscription = "none", "acme"
					w.publish()
				}
				w.connect(firstPort).feedFuzzInput(wire.SetSize(slices.Concat(frame[:at], count, frame[at+1:]), 0), 0)
			}
		}
	}
}

func FuzzOnlyItsOwnNameAuthenticatesACertificate(f *testing.F) {
	const name = "spiffe://acme/orders"
	f.Add(name, name+"/", name)
	f.Add("", name, "\xff")
	f.Add("CN=\x00", name+"\x00", "")
	f.Fuzz(func(t *testing.T, subject, address, host string) {
		s := newWorld(t).credentials(&api.PolicyCredential{Certificate: uri(name)}).
			showing(policy.Certificate{Subject: subject, URIs: []string{address}, DNSNames: []string{host}})
		s.send(heartbeat())
		if (s.dial != nil) != (address == name) {
			t.Errorf("dial %v", s.dial)
		}
	})
}
