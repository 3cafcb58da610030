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

// CertificateRefused is the reason that a listener is unusable, when its certificate is the only problem.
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

// readKeyPair reads the `cert` and `key` under a location, which the gateway presents to a server as a client.
func (l *loader) readKeyPair(certRef, keyRef *api.Secret, at *location) {
	l.chooseKeyPair(certRef, keyRef, at, func(p keyPair) string { return l.whyRejected(p, x509.ExtKeyUsageClientAuth) })
}

func (l *loader) readListenerKeyPair(listener *Listener, at *location) {
	whyRejected := func(p keyPair) string {
		if why := l.whyRejected(p, x509.ExtKeyUsageServerAuth); why != "" {
			return why
		}
		return whyNotCovered(listener, p.leaf())
	}
	pair := l.chooseKeyPair(listener.TLS.GetCert(), listener.TLS.GetKey(), at, whyRejected)
	listener.Certificate = pair.leaf()
	if l.recovery == nil || pair.leaf() == nil {
		return
	}
	rejected := whyRejected(pair) != ""
	listener.HasBadCertificate = rejected || whySomeReject(pair) != ""
	if rejected && listener.Policy.GetUnusable() == "" {
		listener.Policy.Unusable = CertificateRefused
	}
}

// chooseKeyPair returns the key pair to serve: the one in the files, or the previous one if that is better.
// A pair that peers would reject never replaces one that they accept, and a pair that Envoy cannot load is never served.
func (l *loader) chooseKeyPair(certRef, keyRef *api.Secret, at *location, whyRejected func(keyPair) string) keyPair {
	current, loadable, errs := l.validateKeyPair(certRef, keyRef, at, whyRejected)
	r := l.recovery
	if r == nil || certRef == nil || keyRef == nil {
		l.errors.merge(errs)
		return current
	}

	previous, known := r.previous.keyPairs[at.settingPath()]
	previousIsBetter := func() bool {
		return !loadable || whyRejected(previous) == "" && (whyRejected(current) != "" || whySomeReject(previous) == "")
	}
	switch {
	case len(errs) > 0 && known && previousIsBetter():
		r.tolerated.merge(errs)
		r.noteOutcome(at.field("cert"), "the previous certificate stays in use")
		l.substitute(certRef, at.field("cert"), previous.certPEM)
		l.substitute(keyRef, at.field("key"), previous.keyPEM)
		r.keyPairs[at.settingPath()] = previous
		return previous
	case !loadable:
		l.errors.merge(errs)
		return current
	case len(errs) > 0:
		r.tolerated.merge(errs)
		r.noteOutcome(at.field("cert"), "it is used anyway, since there is no previous certificate that works; a gateway that still has one for a listener keeps it")
	}
	l.selectValue(certRef, current.certPEM)
	l.selectValue(keyRef, current.keyPEM)
	r.keyPairs[at.settingPath()] = current
	return current
}

// validateKeyPair reads a key pair, and returns its errors without recording them. loadable says whether Envoy can load it.
func (l *loader) validateKeyPair(certRef, keyRef *api.Secret, at *location, whyRejected func(keyPair) string) (pair keyPair, loadable bool, errs findings) {
	errs = l.captureErrors(func() { pair = l.parseKeyPair(certRef, keyRef, at) })
	loadable = len(errs) == 0
	if !loadable || pair.leaf() == nil {
		return pair, loadable, errs
	}
	why := cmp.Or(whyRejected(pair), whySomeReject(pair))
	switch {
	case why == "":
	case l.rendering: // Envoy reads the file when it starts, and it may have been replaced by then.
		l.warnf(at.field("cert"), "%s", why)
	default:
		errs = l.captureErrors(func() { l.errorf(at.field("cert"), "%s", why) })
	}
	return pair, loadable, errs
}

// whyRejected returns why every peer would reject a certificate, whichever authorities it trusts, or is empty. It also schedules a
// reload for when that changes.
func (l *loader) whyRejected(p keyPair, usage x509.ExtKeyUsage) string {
	leaf := p.leaf()
	var issuers []*x509.Certificate
	for _, other := range p.chain[1:] {
		if leaf.CheckSignatureFrom(other) == nil {
			issuers = append(issuers, other)
		}
	}
	for _, certificate := range append(issuers, leaf) {
		l.scheduleValidityChecks(certificate)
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

// whySomeReject returns a problem that Go and librdkafka clients ignore, so the listener stays usable.
func whySomeReject(p keyPair) string {
	if certs.MaySign(p.leaf()) {
		return ""
	}
	return "its key usage lacks digitalSignature, so some peers will refuse it; issue one that has it"
}

// scheduleValidityChecks schedules a reload for when a certificate becomes valid or expires.
func (l *loader) scheduleValidityChecks(certificate *x509.Certificate) {
	for _, moment := range []time.Time{certificate.NotBefore, certificate.NotAfter.Add(time.Millisecond)} {
		if l.recovery != nil && moment.After(l.now) {
			l.recovery.scheduleReload(moment)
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

// whyNotCovered returns an error message if the certificate matches no broker's advertised host. It can check no more than that,
// since only the cluster knows which brokers exist and what their own hosts are.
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
				policy.ExpandHost(listener.BrokerHost(), path), names)
		}
	}
	return ""
}
