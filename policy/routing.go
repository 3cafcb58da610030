package policy

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy/placement"
)

// AnyBroker is the broker id of a bootstrap connection.
const AnyBroker int32 = -1

// The placeholders in an advertised host for the two parts of a broker's path.
const (
	ZonePlaceholder    = "{zone}"
	GatewayPlaceholder = "{gateway}"
)

// maxBrokerPorts bounds the sockets that one listener binds.
const maxBrokerPorts = 1024

// ExpandHost replaces the placeholders in an advertised host. Without a placement the path is empty, and the default zone is used.
func ExpandHost(host string, path placement.Path) string {
	if host == GatewayPlaceholder {
		return path.Gateway
	}
	return strings.ReplaceAll(host, ZonePlaceholder, cmp.Or(path.Zone, placement.DefaultZone))
}

// Routing maps the addresses that clients dial to brokers, and back.
type Routing interface {
	// Advertise gives the address that clients are told for a broker on a path. It reports false if the listener cannot reach it.
	Advertise(brokerID int32, realHost string, path placement.Path) (host string, port int32, ok bool)
	// Route tells which broker a client wants, from the port and the TLS server name that it dialled.
	Route(port uint16, serverName string) Route
}

// Route is where a connection goes.
type Route struct {
	// BrokerID may be AnyBroker.
	BrokerID int32
	// Address is valid when the routing itself knows where the broker is.
	Address netip.AddrPort
}

func compileRouting(spec *api.Policy, at location) Routing {
	switch routing := spec.GetRouting().(type) {
	case *api.Policy_Ports:
		return compilePorts(routing.Ports, at.at("ports"))
	case *api.Policy_Sni:
		return compileSNI(routing.Sni, at.at("sni"))
	case *api.Policy_Sidecar:
		return compileSidecar(routing.Sidecar, at.at("sidecar"))
	default:
		at.report("the listener needs a routing: add ports, sni or sidecar")
		return nil
	}
}

type portsRouting struct {
	host                   string
	first, advertisedFirst int32
	lowest, highest        int32
}

func compilePorts(spec *api.PortsRouting, at location) Routing {
	r := portsRouting{host: strings.Trim(spec.GetHost(), "[]")}
	switch err := checkHost(ExpandHost(r.host, placement.Path{Gateway: "gateway"})); {
	case err != nil && strings.Contains(r.host, GatewayPlaceholder):
		at.at("host").report("%s is replaced by a whole host name, so it must be the only text in the host", GatewayPlaceholder)
	case err != nil:
		at.at("host").report("%v", err)
	}
	var err error
	r.lowest, r.highest, err = ParseBrokerIDs(spec.GetBrokerIds())
	if err != nil {
		at.at("brokerIds").report("%v", err)
	}
	firstPort := func(field string, port uint32) int32 {
		if last := math.MaxUint16 - uint32(r.highest-r.lowest); port == 0 || port > last {
			at.at(field).report("%s must be a port from 1 to %d, so that every broker id gets one", field, last)
		}
		return int32(port)
	}
	r.first = firstPort("first", spec.GetFirst())
	r.advertisedFirst = r.first
	if spec.GetAdvertisedFirst() != 0 {
		r.advertisedFirst = firstPort("advertisedFirst", spec.GetAdvertisedFirst())
	}
	return r
}

// ParseBrokerIDs reads a range such as 1-12, or one id.
func ParseBrokerIDs(written string) (lowest, highest int32, err error) {
	from, to, isRange := strings.Cut(written, "-")
	if !isRange {
		to = from
	}
	low, lowErr := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
	high, highErr := strconv.ParseUint(strings.TrimSpace(to), 10, 31)
	switch {
	case lowErr != nil || highErr != nil || high < low:
		return 0, 0, fmt.Errorf("%q is not a range of broker ids; write it as 1-12", written)
	case high-low >= maxBrokerPorts:
		return 0, 0, fmt.Errorf("%q would bind more than %d ports; narrow it, or route by sni", written, maxBrokerPorts)
	}
	return int32(low), int32(high), nil
}

func (r portsRouting) Advertise(brokerID int32, _ string, path placement.Path) (string, int32, bool) {
	if brokerID < r.lowest || brokerID > r.highest {
		return "", 0, false
	}
	return ExpandHost(r.host, path), r.advertisedFirst + (brokerID - r.lowest), true
}

func (r portsRouting) Route(port uint16, _ string) Route {
	if offset := int32(port) - r.first; offset >= 0 && offset <= r.highest-r.lowest {
		return Route{BrokerID: r.lowest + offset}
	}
	return Route{BrokerID: AnyBroker}
}

// addressTemplate is a host:port whose host holds placeholders.
type addressTemplate struct {
	host string
	port int32
}

func parseTemplate(written, example string, at location) (addressTemplate, bool) {
	host, port, err := net.SplitHostPort(written)
	number, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil || number == 0 {
		at.report("%q is not a host and port; write it as %q", written, example)
		return addressTemplate{}, false
	}
	t := addressTemplate{host, int32(number)}
	if sample, _, _ := t.Advertise(1, "broker", placement.Path{}); checkHost(sample) != nil {
		at.report("%q does not give a host name; write it as %q", written, example)
		return addressTemplate{}, false
	}
	return t, true
}

func (t addressTemplate) Advertise(brokerID int32, realHost string, path placement.Path) (string, int32, bool) {
	host := strings.ReplaceAll(ExpandHost(t.host, path), "{id}", strconv.Itoa(int(brokerID)))
	return strings.ReplaceAll(host, "{host}", realHost), t.port, true
}

type sniRouting struct {
	addressTemplate
	serverName *regexp.Regexp
}

func compileSNI(spec *api.SniRouting, at location) Routing {
	const example = "b{id}.kafka.example.com:9092"
	at = at.at("brokers")
	t, ok := parseTemplate(spec.GetBrokers(), example, at)
	if !ok {
		return nil
	}
	sample, _, _ := t.Advertise(1, "", placement.Path{})
	if _, err := netip.ParseAddr(sample); err == nil || strings.Count(t.host, "{id}") != 1 || strings.Contains(t.host, "{host}") {
		at.report("the host must be a name that holds {id} once and no {host}, as in %q", example)
		return nil
	}
	// Any zone matches: a connection that arrives in the wrong one still names its broker.
	placeholders := strings.NewReplacer(`\{id\}`, `(\d+)`, `\{zone\}`, `[^.]+?`)
	expression := placeholders.Replace(regexp.QuoteMeta(strings.TrimSuffix(t.host, ".")))
	return sniRouting{t, regexp.MustCompile(`(?i)^` + expression + `\.?$`)}
}

func (r sniRouting) Route(_ uint16, serverName string) Route {
	if match := r.serverName.FindStringSubmatch(serverName); match != nil {
		if id, err := strconv.ParseInt(match[1], 10, 32); err == nil {
			return Route{BrokerID: int32(id)}
		}
	}
	return Route{BrokerID: AnyBroker}
}

type sidecarRouting struct {
	addressTemplate
	broker netip.AddrPort
}

func compileSidecar(spec *api.SidecarRouting, at location) Routing {
	broker, err := netip.ParseAddrPort(spec.GetBroker())
	if err != nil || broker.Port() == 0 {
		at.at("broker").report("%q is not an IP address and port; write it as 127.0.0.1:9093", spec.GetBroker())
	}
	t, _ := parseTemplate(spec.GetBrokers(), "{host}:9292", at.at("brokers"))
	return sidecarRouting{t, broker}
}

func (r sidecarRouting) Route(uint16, string) Route {
	return Route{BrokerID: AnyBroker, Address: r.broker}
}
