package config_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
)

const (
	zoneA     = "a: {location: /west/a, racks: [az1], gateways: [a.example]}"
	zoneB     = "b: {gateways: [b.example, 192.0.2.1]}"
	zonedHost = `ports: {host: "{zone}.example", first: 9193, brokerIds: 0-3}`
	zonedSNI  = `sni: {brokers: "b{id}.{zone}.example:9192"}`
)

// withPlacement returns validConfig with two zones, and then with those edits.
func withPlacement(t *testing.T, oldAndNew ...string) string {
	placement := "  external:\n    placement:" + inGroup + "minZones: 2" + inGroup + "zones:" + inListener + zoneA + inListener + zoneB
	return edited(t, append([]string{"  external:", placement, portsLine, zonedHost}, oldAndNew...)...)
}

func TestAPlacementThatCannotWorkIsRejectedAtItsLine(t *testing.T) {
	f := newFolder(t)
	for _, c := range []change{
		{"one host for all zones", zonedHost, portsLine + " #!", "must say which zone to dial"},
		{"one name for all zones", zonedHost, `sni: {brokers: "b{id}.example:9192"} #!` + inListener + gatewayTLS, "must say which zone to dial"},
		{"a gateway inside a name", zonedHost, strings.Replace(zonedHost, "{zone}", "{gateway}", 1) + " #!", "is replaced by a whole host name"},
		{"a sidecar", zonedHost, `sidecar: {broker: 127.0.0.1:9093, brokers: "{host}:9192"} #!`, "cannot be a standby"},
		{"a zone that is no label", zoneB, "B_1: {} #!", "cannot be used in a host name"},
		{"a flat location", zoneB, "b: {location: /b} #!", "write it as /region/zone"},
		{"a location twice", zoneB, "b: {location: /west/a} #!", `zone "a" already has the location`},
		{"a rack twice", zoneB, "b: {racks: [az1]} #!", `zone "a" already has the rack`},
		{"a rack that is another zone", zoneB, "b: {racks: [a]} #!", "is the name of another zone"},
		{"a gateway twice", zoneB, "b: {gateways: [A.example]} #!", `zone "a" already has the gateway`},
		{"a gateway with a port", zoneB, "b: {gateways: [b.example:9092]} #!", "leave out any scheme and port"},
		{"too few zones", "minZones: 2", "enforce: true" + inGroup + "minZones: 3 #!", "it asks for 3 zones"},
		{"no zones asked for", "minZones: 2", "minZones: 0 #!", "must be from 1"},
		{"a negative hold-down", "minZones: 2", "holdDownMs: -1 #!", "must be from 0"},
		{"a health address that is a name", "minZones: 2", "healthBind: localhost:9643 #!", "is not an IP address and port"},
		{"weak acks", "produce: {}", "produce: {acks: leader} #!", "write acks: all"},
	} {
		t.Run(c.name, func(t *testing.T) {
			text := withPlacement(t, c.old, c.with)
			expect(t, text, f.loadErrors(t, text), c.wantText)
		})
	}
	text := withPlacement(t, zonedHost, `sni: {brokers: "b{id}{zone}.example:9192"} #!`+inListener+gatewayTLS, zoneB, "2b: {}")
	expect(t, text, f.loadErrors(t, text), "cannot be told from the zone")
	text = withPlacement(t, bindLine, "bind: 127.0.0.1:9643 #!")
	expect(t, text, f.loadErrors(t, text), "port 9643 is already bound")
	f.rejects(t, []change{{"a gateway with no placement", "host: localhost, first: 9193, brokerIds: 0-3}", `host: "{gateway}", first: 9193, brokerIds: 0-3} #!`, "needs a placement"}})
}

func TestTooFewZonesIsAWarningUnlessEnforced(t *testing.T) {
	text := withPlacement(t, zoneB, "b: {drained: true}", "minZones: 2", "minZones: 2 #!")
	expect(t, text, config.Problems(newFolder(t).load(t, text).Warnings), "the number that are not drained is 1")
}

func TestEveryZoneNeedsItsNamesInTheCertificate(t *testing.T) {
	f := newFolder(t)
	_, err := certs.Folder(f).Issue("gateway", []string{"*.a.example"}, true)
	testbed.Must(t, err)
	text := withPlacement(t, zonedHost, zonedSNI+inListener+gatewayTLS+" #!")
	expect(t, text, f.loadErrors(t, text), "b{id}.b.example")
}

func TestClientsBootstrapFromEveryZone(t *testing.T) {
	f := newFolder(t)
	_, err := certs.Folder(f).Issue("gateway", []string{"*.a.example", "*.b.example"}, true)
	testbed.Must(t, err)
	for routing, want := range map[string]struct {
		bootstrap string
		names     []string
	}{
		zonedHost:                          {"a.example:9192,b.example:9192", []string{"a.example", "b.example"}},
		zonedSNI + inListener + gatewayTLS: {"bootstrap.a.example:9192,bootstrap.b.example:9192", []string{"*.a.example", "*.b.example"}},
		`ports: {host: "{gateway}", first: 9193, brokerIds: 0-3}`: {
			"a.example:9192,b.example:9192,192.0.2.1:9192", []string{"a.example", "b.example", "192.0.2.1"},
		},
	} {
		group := f.load(t, withPlacement(t, zonedHost, routing)).Groups[0]
		if l := group.Listeners[0]; l.Bootstrap() != want.bootstrap || !slices.Equal(l.CertificateNames(), want.names) || group.HealthBind.String() != "127.0.0.1:9643" {
			t.Errorf("%s: got %s and %q, with checks at %s", routing, l.Bootstrap(), l.CertificateNames(), group.HealthBind)
		}
	}
}
