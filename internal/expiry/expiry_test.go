package expiry

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/api"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func certificate(name string, lifetime, left time.Duration) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, RawSubject: []byte(name), NotBefore: now.Add(left - lifetime), NotAfter: now.Add(left)}
}

func warningTexts(items []Item) string {
	var lines []string
	for _, warning := range Warnings(items, now) {
		sentence, _, _ := strings.Cut(Describe(warning, now), " at 20")
		lines = append(lines, strings.TrimSuffix(sentence, ","))
	}
	return strings.Join(lines, "; ")
}

func TestACertificateWarnsOnlyOnceAutomaticRenewalIsOverdue(t *testing.T) {
	for _, c := range []struct {
		lifetime, left time.Duration
		want           string
	}{
		{365 * day, 31 * day, ""},
		{365 * day, 30 * day, "it expires in 30 days"},
		{90 * day, 29 * day, ""},
		{90 * day, 14 * day, "it expires in 14 days"},
		{day, 7 * time.Hour, ""},
		{day, 3 * time.Hour, "it expires in 3 hours"},
		{time.Hour, 19 * time.Minute, ""},
		{time.Hour, 9 * time.Minute, "it expires in 9 minutes"},
		{time.Hour, 0, "it expired"},
	} {
		if got := warningTexts(OfChain(ListenerCertificate, "it", []*x509.Certificate{certificate("leaf", c.lifetime, c.left)})); got != c.want {
			t.Errorf("with %v of %v left: got %q, want %q", c.left, c.lifetime, got, c.want)
		}
	}
}

func TestAChainCountsByItsFirstCertificateToExpire(t *testing.T) {
	chain := []*x509.Certificate{certificate("leaf", 365*day, 300*day), certificate("R3", 1000*day, 5*day)}
	if got := warningTexts(OfChain(ListenerCertificate, "it", chain)); got != `the intermediate "R3" of it expires in 5 days` {
		t.Errorf("got %q", got)
	}
}

func TestABundleWarnsOfEachAuthorityThatMatters(t *testing.T) {
	const decade = 3650 * day
	ending, lasting := certificate("old", decade, 60*day), certificate("other", decade, 900*day)
	roots := []*x509.Certificate{lasting}
	for i := range 140 {
		roots = append(roots, certificate(fmt.Sprint(i), decade, time.Duration(i-20)*day))
	}
	for name, c := range map[string]struct {
		bundle []*x509.Certificate
		want   string
	}{
		"beside another":     {[]*x509.Certificate{lasting, ending}, `the authority "old" of it expires in 60 days`},
		"beside its renewal": {[]*x509.Certificate{ending, certificate("old", decade, decade)}, ""},
		"the public roots":   {roots, ""},
		"all running out":    {roots[1:81], "the last authority of it expires in 59 days"},
	} {
		if got := warningTexts(OfBundle(Authority, "it", c.bundle)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestNoNumberOfCredentialsHidesACertificateOrTheNextCredential(t *testing.T) {
	const credentials = 100_000
	items := OfChain(ListenerCertificate, "it", []*x509.Certificate{certificate("leaf", 365*day, 29*day)})
	for i := range credentials {
		items = append(items, Item{Kind: Credential, Expires: now.Add(time.Duration(i-credentials/2+1) * time.Second), WarningPeriod: CredentialWarningPeriod})
	}
	warnings, summaries := Warnings(items, now), Summarize(items, now)
	sorted := slices.IsSortedFunc(warnings, func(a, b *api.Expiry) int { return a.GetExpires().AsTime().Compare(b.GetExpires().AsTime()) })
	if len(warnings) != 2*maxListed+1 || !sorted || warnings[2*maxListed].GetName() != "it" || !warnings[maxListed].GetExpires().AsTime().Equal(now.Add(time.Second)) {
		t.Fatalf("got %d warnings, from %v", len(warnings), warnings[0])
	}
	if s := summaries[0]; len(summaries) != 2 || s.GetExpired() != credentials/2 || s.GetExpiring() != credentials/2 || !s.GetNext().AsTime().Equal(now.Add(time.Second)) {
		t.Errorf("got the summaries %v", summaries)
	}
	if got := Unlisted(warnings, summaries); got != credentials-2*maxListed {
		t.Errorf("%d are said to be unlisted", got)
	}
}
