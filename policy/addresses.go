package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
)

func checkHost(host string) error {
	address, err := netip.ParseAddr(host)
	switch {
	case err == nil && address.IsUnspecified():
		return fmt.Errorf("clients cannot dial %s; give the name or address under which they reach the gateway", host)
	case err == nil:
		return nil
	case host == "":
		return errors.New("the host is missing; give the name or address under which clients reach the gateway")
	case len(host) > 253 || !onlyWordCharacters(host, "._-"):
		return fmt.Errorf("%q is not a host name or an IP address; leave out any scheme and port", host)
	}
	return nil
}

func isHostPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && number != 0 && checkHost(host) == nil
}

// isLoopback reports whether host is a loopback address or localhost. It does not use DNS.
func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || host == "localhost"
}

// CheckURL requires https, except on loopback, because the responses hold keys and tokens.
func CheckURL(written string) error {
	address, err := url.Parse(written)
	if err != nil || address.Hostname() == "" || address.User != nil {
		return errors.New("this must be a URL with no user or password, such as https://login.example.com")
	}
	if address.Scheme != "https" && (address.Scheme != "http" || !isLoopback(address.Hostname())) {
		return fmt.Errorf("%q must use https", written)
	}
	return nil
}

func checkURL(written string, at location) {
	if err := CheckURL(written); err != nil {
		at.report("%v", err)
	}
}
