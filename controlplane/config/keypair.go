package config

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/policy"
)

// CertificateRefused is why a listener is unusable, when its certificate is the only reason.
const CertificateRefused = "clients refuse its certificate"

// keyPair is a certificate that a gateway presents, with its key.
type keyPair struct {
	certPEM, keyPEM string
	chain           []*x509.Certificate
}

func (p keyPair) leaf() *x509.Certificate {
	if len(p.chain) == 0 {
		return nil
	}
	return p.chain[0]
}

// readKeyPair reads the cert and key under a place, which the gateway presents to a server.
func (l *loader) readKeyPair(certRef, keyRef *api.Secret, at *location) {
	l.chooseKeyPair(certRef, keyRef, at, func(p keyPair) string { return l.whyRefused(p, x509.ExtKeyUsageClientAuth) })
}

func (l *loader) readListenerKeyPair(listener *Listener, at *location) {
	whyRefused := func(p keyPair) string {
		if why := l.whyRefused(p, x509.ExtKeyUsageServerAuth); why != "" {
			return why
		}
		return whyNotCovered(listener, p.leaf())
	}
	pair := l.chooseKeyPair(listener.TLS.GetCert(), listener.TLS.GetKey(), at, whyRefused)
	listener.Certificate = pair.leaf()
	if l.tolerance == nil || pair.leaf() == nil {
		return
	}
	refused := whyRefused(pair) != ""
	listener.CertificateFaulty = refused || whySomeRefuse(pair) != ""
	if refused && listener.Policy.GetUnusable() == "" {
		listener.Policy.Unusable = CertificateRefused
	}
}

// chooseKeyPair returns the pair to serve. One that peers would refuse replaces only another such, and one that Envoy
// cannot load replaces none.
func (l *loader) chooseKeyPair(certRef, keyRef *api.Secret, at *location, whyRefused func(keyPair) string) keyPair {
	var offered keyPair
	found := l.collect(func() { offered = l.parseKeyPair(certRef, keyRef, at) })
	loadable := len(found) == 0
	if loadable && offered.leaf() != nil {
		switch why := cmp.Or(whyRefused(offered), whySomeRefuse(offered)); {
		case why == "":
		case l.rendering: // Envoy reads the file when it starts, by when it may have been replaced.
			l.warn(at.at("cert"), "%s", why)
		default:
			found = l.collect(func() { l.refuse(at.at("cert"), "%s", why) })
		}
	}
	t := l.tolerance
	if t == nil || certRef == nil || keyRef == nil {
		l.mistakes.merge(found)
		return offered
	}

	former, known := t.last.keyPairs[at.setting()]
	formerIsBetter := func() bool {
		return !loadable || whyRefused(former) == "" && (whyRefused(offered) != "" || whySomeRefuse(former) == "")
	}
	switch {
	case len(found) > 0 && known && formerIsBetter():
		t.tolerated.merge(found)
		t.tell(at.at("cert"), "the former certificate stays in use")
		l.substitute(certRef, at.at("cert"), former.certPEM)
		l.substitute(keyRef, at.at("key"), former.keyPEM)
		t.keyPairs[at.setting()] = former
		return former
	case !loadable:
		l.mistakes.merge(found)
		return offered
	case len(found) > 0:
		t.tolerated.merge(found)
		t.tell(at.at("cert"), "it is in use all the same, since there is no former certificate that works; a gateway that still has one for a listener keeps it")
	}
	l.choose(certRef, offered.certPEM)
	l.choose(keyRef, offered.keyPEM)
	t.keyPairs[at.setting()] = offered
	return offered
}

// whyRefused says why a peer would refuse a certificate whichever authorities it trusts, or is empty.
func (l *loader) whyRefused(p keyPair, usage x509.ExtKeyUsage) string {
	leaf := p.leaf()
	var issuers []*x509.Certificate
	for _, other := range p.chain[1:] {
		if leaf.CheckSignatureFrom(other) == nil {
			issuers = append(issuers, other)
		}
	}
	for _, certificate := range append(issuers, leaf) {
		l.recheckValidity(certificate)
	}
	isValid := func(c *x509.Certificate) bool { return !l.now.Before(c.NotBefore) && !l.now.After(c.NotAfter) }
	switch {
	case !isValid(leaf):
		return fmt.Sprintf("it is valid only %s, so peers will refuse it; renew it", validity(leaf))
	case len(issuers) > 0 && !slices.ContainsFunc(issuers, isValid):
		return fmt.Sprintf("its issuer's certificate is valid only %s, so peers will refuse it; replace that one", validity(issuers[0]))
	case !allowsUsage(leaf, usage):
		name := map[x509.ExtKeyUsage]string{x509.ExtKeyUsageServerAuth: "serverAuth", x509.ExtKeyUsageClientAuth: "clientAuth"}[usage]
		return fmt.Sprintf("its extended key usage lacks %s, so peers will refuse it; issue one that has it", name)
	}
	return ""
}

// whySomeRefuse names a fault that Go and librdkafka let pass, so it leaves a listener in use.
func whySomeRefuse(p keyPair) string {
	if certs.MaySign(p.leaf()) {
		return ""
	}
	return "its key usage lacks digitalSignature, so some peers will refuse it; issue one that has it"
}

// recheckValidity asks for a load when a certificate becomes valid or expires.
func (l *loader) recheckValidity(certificate *x509.Certificate) {
	for _, moment := range []time.Time{certificate.NotBefore, certificate.NotAfter.Add(time.Millisecond)} {
		if l.tolerance != nil && moment.After(l.now) {
			l.tolerance.recheck(moment)
		}
	}
}

func validity(certificate *x509.Certificate) string {
	return fmt.Sprintf("from %s to %s", certificate.NotBefore.Format(time.RFC3339), certificate.NotAfter.Format(time.RFC3339))
}

func allowsUsage(certificate *x509.Certificate, usage x509.ExtKeyUsage) bool {
	usages := certificate.ExtKeyUsage
	return len(usages)+len(certificate.UnknownExtKeyUsage) == 0 || slices.Contains(usages, usage) || slices.Contains(usages, x509.ExtKeyUsageAny)
}

var digits = regexp.MustCompile(`\d+`)

// whyNotCovered is empty unless the certificate suits no broker's advertised host. Which brokers exist, and their own
// hosts, only the cluster can say.
func whyNotCovered(listener *Listener, leaf *x509.Certificate) string {
	routing := listener.Routing()
	if routing == nil || strings.Contains(listener.BrokerHost(), hostPlaceholder) {
		return ""
	}
	names := slices.Clone(leaf.DNSNames)
	if len(names) == 0 && leaf.Subject.CommonName != "" {
		names = append(names, leaf.Subject.CommonName)
	}
	for _, address := range leaf.IPAddresses {
		names = append(names, address.String())
	}
	// A certificate may list its brokers one by one, so every number in its names is tried as an id.
	lowest, _, _ := policy.ParseBrokerIDs(listener.Policy.GetPorts().GetBrokerIds())
	ids := []int32{lowest}
	for _, number := range digits.FindAllString(strings.Join(names, " "), -1) {
		if id, err := strconv.ParseInt(number, 10, 32); err == nil {
			ids = append(ids, int32(id))
		}
	}
	for _, path := range listener.Paths() {
		covered := slices.ContainsFunc(ids, func(id int32) bool {
			host, _, ok := routing.Advertise(id, "", path)
			return ok && certs.VerifyBrokerName(leaf, host) == nil
		})
		if !covered {
			return fmt.Sprintf("clients are told to dial %s and will refuse this certificate, whose names are %q; issue one that covers it",
				policy.OnPath(listener.BrokerHost(), path), names)
		}
	}
	return ""
}
