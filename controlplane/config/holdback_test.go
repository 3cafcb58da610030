package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// shared is a file with three subscriptions. The tests break beta, and remove omega in the same save.
var shared = upTo(sound, "subscriptions:") + `  prices: {cluster: main, source: prices.v1, groups: [external], consume: {}}
  secrets: {cluster: main, source: secrets, groups: [external], consume: {}}
subscriptions:
  acme: {consume: [orders], credentials: [{username: acme, password: {file: acme.password}}]}
  beta:
    credentials:
      - {username: one, password: {file: one}}
      - {username: two, password: {file: two}, expires: "2040-01-01T00:00:00Z"}
    consume: [orders, prices]
    keepIds: [beta-*]
    allowFrom: [10.0.0.0/16]
` + omega

const (
	omega    = "  omega: {consume: [orders]}\n"
	asItWas  = "one two<2040 [] [orders prices] [beta-*] [10.0.0.0/16]"
	acmeWas  = "acme [] [orders] [] []"
	nowhere  = "not admitted"
	inBeta   = "  beta:\n"
	betaGets = "[orders, prices]"
)

func watchShared(t *testing.T) *watched {
	f := folder(t.TempDir())
	for _, name := range []string{"acme.password", "one", "two"} {
		f.write(t, name, password)
	}
	return f.watch(t, shared)
}

// summary spells a subscription. A username stands alone only if its password is the original.
func summary(s *api.PolicySubscription) string {
	if s == nil {
		return nowhere
	}
	var text string
	for _, credential := range s.GetCredentials() {
		text += credential.GetUsername()
		if credential.GetVerifier() != policy.NewVerifier(credential.GetUsername(), password).String() {
			text += "(other password)"
		}
		if credential.GetExpires() != nil {
			text += fmt.Sprint("<", credential.GetExpires().AsTime().Year())
		}
		text += " "
	}
	return text + fmt.Sprint(s.GetProduce(), s.GetConsume(), s.GetKeepIds(), s.GetAllowFrom())
}

func (w *watched) gives(name, want string) {
	w.t.Helper()
	if got := summary(w.policy().GetSubscriptions()[name]); got != want {
		w.t.Errorf("%s has %s, want %s; the faults are:\n%v", name, got, want, w.latest.Load().Faults)
	}
	_, err := policy.Compile(w.policy())
	testbed.Must(w.t, err)
}

func (w *watched) holdsBack(names ...string) {
	w.t.Helper()
	if status := w.Status(); status.Refused || !slices.Equal(status.HeldBack, names) || (len(status.Problems) == 0) != (len(names) == 0) {
		w.t.Errorf("want %v held back, got %+v", names, status)
	}
}

func TestAFaultySubscriptionGainsNothingAndLosesWhatIsTakenAway(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, old, with, left string }{
		{"only the fault", "", "", asItWas},
		{"a new grant", betaGets, "[orders, prices, secrets]\n    produce: [orders]", asItWas},
		{"a new credential", "- {username: one", "- {username: three, password: {file: one}}\n      - {username: one", asItWas},
		{"a later expiry", "2040", "2050", asItWas},
		{"no expiry", `, expires: "2040-01-01T00:00:00Z"`, "", asItWas},
		{"wider ids", "beta-*", "b*", asItWas},
		{"a wider range", "10.0.0.0/16", "10.0.0.0/8, 192.0.2.1", asItWas},
		{"any address", "    allowFrom: [10.0.0.0/16]\n", "", asItWas},

		{"a grant withdrawn", betaGets, "[orders]", "one two<2040 [] [orders] [beta-*] [10.0.0.0/16]"},
		{"a topic removed", "  prices: {", "  costs: {", "one two<2040 [] [orders] [beta-*] [10.0.0.0/16]"},
		{"a topic repointed", "prices.v1", "salaries", "one two<2040 [] [orders] [beta-*] [10.0.0.0/16]"},
		{"a direction withdrawn", "prices.v1, groups: [external], consume", "prices.v1, groups: [external], produce", "one two<2040 [] [orders] [beta-*] [10.0.0.0/16]"},
		{"a credential removed", "      - {username: one, password: {file: one}}\n", "", "two<2040 [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"a password moved to no file", "{file: one}", "{file: absent}", "two<2040 [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"a password replaced by a broken verifier", "password: {file: one}", "verifier: hg1.x", "two<2040 [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"an earlier expiry", "2040", "2035", "one two<2035 [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"an unreadable expiry", "2040-01-01T00:00:00Z", "today", "one [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"a narrower range", "10.0.0.0/16", "10.0.1.0/24", "one two<2040 [] [orders prices] [beta-*] [10.0.1.0/24]"},

		{"suspended", inBeta, inBeta + "    suspended: true\n", nowhere},
		{"suspended with yes", inBeta, inBeta + "    suspended: yes\n", nowhere},
		{"suspended with a slip", inBeta, inBeta + "    suspend: true\n", nowhere},
		{"suspended in the wrong place", "{username: one,", "{username: one, suspended: true,", nowhere},
		{"suspended twice", inBeta, inBeta + "    suspended: false\n    suspended: true\n", nowhere},
		{"unreadable grants", betaGets, "orders", nowhere},
		{"a listener that does not exist", inBeta, inBeta + "    listeners: [external/private]\n", nowhere},
		{"another range", "10.0.0.0/16", "192.0.2.0/24", nowhere},
		{"an unreadable range", "[10.0.0.0/16]", "10.0.0.1", nowhere},
		{"a kept id withdrawn", "beta-*", "beta-1", nowhere},
		{"every id", "beta-*", `"*"`, nowhere},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := watchShared(t)
			text := strings.NewReplacer(omega, "", "    keepIds:", "    colour: red\n    keepIds:").Replace(strings.Replace(shared, c.old, c.with, 1))
			w.loads(w.save(text))
			w.holdsBack("beta")
			w.gives("beta", c.left)
			w.gives("acme", acmeWas)
			w.gives("omega", nowhere)
			if _, err := config.Load(w.path("headgate.yaml")); err == nil {
				t.Error("Load finds no mistake")
			}
		})
	}
}

func TestBothSidesOfAClashAreHeldBack(t *testing.T) {
	t.Parallel()
	for _, grab := range []string{"keepIds: [b*], credentials: [", "keepIds: [beta-1], credentials: [", "credentials: [{username: one, password: {file: two}}, "} {
		w := watchShared(t)
		w.loads(w.save(strings.Replace(shared, "credentials: [", grab, 1)))
		w.holdsBack("acme", "beta")
		w.gives("acme", acmeWas)
		w.gives("beta", asItWas)
	}
}

func TestAFaultThatAnAliasSharesHoldsBackEveryoneWhoHasIt(t *testing.T) {
	t.Parallel()
	w := watchShared(t)
	w.loads(w.save(shared + "  x: &x {consume: [orders], allowFrom: office}\n  y: *x\n"))
	w.holdsBack("x", "y")
	w.gives("y", nowhere)
}

func TestASubscriptionThatIsFaultyFromTheStartIsNotAdmitted(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, strings.Replace(shared, inBeta, inBeta+"    colour: red\n", 1))
	w.holdsBack("beta")
	w.gives("beta", nowhere)
	w.gives("acme", acmeWas)
}

func TestASuspendedSubscriptionIsNotAdmittedAndNeedsNoSecret(t *testing.T) {
	t.Parallel()
	f, text := newFolder(t), strings.Replace(shared, inBeta, inBeta+"    suspended: true\n", 1)
	if admitted := f.load(t, text).Groups[0].Listeners[0].Policy.GetSubscriptions(); admitted["beta"] != nil || len(admitted) != 2 {
		t.Errorf("got %v", admitted)
	}
	text += "  thief: {consume: [orders], keepIds: [beta-1]} #!\n"
	expect(t, text, f.mistakes(t, text), `overlaps "beta-*"`)
}

func TestDeletingAListenersOwnSubscriptionRevokesIt(t *testing.T) {
	text := strings.Replace(shared, "        bind:", "        signIn: none\n        subscription: omega\n        bind:", 1)
	w := watchShared(t)
	w.loads(w.save(text))
	w.gives("omega", "[] [orders] [] []")
	w.loads(w.save(strings.Replace(text, omega, "", 1)))
	w.gives("omega", nowhere)
}
