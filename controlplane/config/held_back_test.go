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

// threeSubscriptions is a file with three subscriptions. The tests break beta, and remove omega in the same save.
var threeSubscriptions = upTo(validConfig, "subscriptions:") + `  prices: {cluster: main, source: prices.v1, groups: [external], consume: {}}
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
	omega       = "  omega: {consume: [orders]}\n"
	betaBefore  = "one two<2040 [] [orders prices] [beta-*] [10.0.0.0/16]"
	acmeBefore  = "acme [] [orders] [] []"
	notAdmitted = "not admitted"
	inBeta      = "  beta:\n"
	betaGrants  = "[orders, prices]"
)

func watchThreeSubscriptions(t *testing.T) *watched {
	f := folder(t.TempDir())
	for _, name := range []string{"acme.password", "one", "two"} {
		f.write(t, name, password)
	}
	return f.watch(t, threeSubscriptions)
}

// summary formats a subscription. A username is marked if its password is not the original one.
func summary(s *api.PolicySubscription) string {
	if s == nil {
		return notAdmitted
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

func (w *watched) checkSubscription(name, want string) {
	w.t.Helper()
	if got := summary(w.policy().GetSubscriptions()[name]); got != want {
		w.t.Errorf("%s has %s, want %s; the errors are:\n%v", name, got, want, w.latest.Load().Errors)
	}
	_, err := policy.Compile(w.policy())
	testbed.Must(w.t, err)
}

func (w *watched) checkHeldBack(names ...string) {
	w.t.Helper()
	if status := w.Status(); status.Refused || !slices.Equal(status.HeldBack, names) || (len(status.Problems) == 0) != (len(names) == 0) {
		w.t.Errorf("want %v held back, got %+v", names, status)
	}
}

func TestAnInvalidSubscriptionGainsNoAccessAndLosesWhatIsRemoved(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, old, with, remaining string }{
		{"only the error", "", "", betaBefore},
		{"a new grant", betaGrants, "[orders, prices, secrets]\n    produce: [orders]", betaBefore},
		{"a new credential", "- {username: one", "- {username: three, password: {file: one}}\n      - {username: one", betaBefore},
		{"a later expiry", "2040", "2050", betaBefore},
		{"no expiry", `, expires: "2040-01-01T00:00:00Z"`, "", betaBefore},
		{"wider ids", "beta-*", "b*", betaBefore},
		{"a wider range", "10.0.0.0/16", "10.0.0.0/8, 192.0.2.1", betaBefore},
		{"any address", "    allowFrom: [10.0.0.0/16]\n", "", betaBefore},

		{"a grant withdrawn", betaGrants, "[orders]", "one two<2040 [] [orders] [beta-*] [10.0.0.0/16]"},
		{"a topic removed", "  prices: {", "  costs: {", "one two<2040 [] [orders] [beta-*] [10.0.0.0/16]"},
		{"a topic repointed", "prices.v1", "salaries", "one two<2040 [] [orders] [beta-*] [10.0.0.0/16]"},
		{"a direction withdrawn", "prices.v1, groups: [external], consume", "prices.v1, groups: [external], produce", "one two<2040 [] [orders] [beta-*] [10.0.0.0/16]"},
		{"a credential removed", "      - {username: one, password: {file: one}}\n", "", "two<2040 [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"a password moved to no file", "{file: one}", "{file: absent}", "two<2040 [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"a password replaced by a broken verifier", "password: {file: one}", "verifier: hg1.x", "two<2040 [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"an earlier expiry", "2040", "2035", "one two<2035 [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"an unreadable expiry", "2040-01-01T00:00:00Z", "today", "one [] [orders prices] [beta-*] [10.0.0.0/16]"},
		{"a narrower range", "10.0.0.0/16", "10.0.1.0/24", "one two<2040 [] [orders prices] [beta-*] [10.0.1.0/24]"},

		{"suspended", inBeta, inBeta + "    suspended: true\n", notAdmitted},
		{"suspended with yes", inBeta, inBeta + "    suspended: yes\n", notAdmitted},
		{"suspended with a typo", inBeta, inBeta + "    suspend: true\n", notAdmitted},
		{"suspended in the wrong place", "{username: one,", "{username: one, suspended: true,", notAdmitted},
		{"suspended twice", inBeta, inBeta + "    suspended: false\n    suspended: true\n", notAdmitted},
		{"unreadable grants", betaGrants, "orders", notAdmitted},
		{"a listener that does not exist", inBeta, inBeta + "    listeners: [external/private]\n", notAdmitted},
		{"another range", "10.0.0.0/16", "192.0.2.0/24", notAdmitted},
		{"an unreadable range", "[10.0.0.0/16]", "10.0.0.1", notAdmitted},
		{"a kept id withdrawn", "beta-*", "beta-1", notAdmitted},
		{"every id", "beta-*", `"*"`, notAdmitted},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := watchThreeSubscriptions(t)
			text := strings.NewReplacer(omega, "", "    keepIds:", "    colour: red\n    keepIds:").Replace(strings.Replace(threeSubscriptions, c.old, c.with, 1))
			w.loads(w.save(text))
			w.checkHeldBack("beta")
			w.checkSubscription("beta", c.remaining)
			w.checkSubscription("acme", acmeBefore)
			w.checkSubscription("omega", notAdmitted)
			if _, err := config.Load(w.path("headgate.yaml")); err == nil {
				t.Error("Load finds no error")
			}
		})
	}
}

func TestBothSidesOfAConflictAreHeldBack(t *testing.T) {
	t.Parallel()
	for _, conflicting := range []string{"keepIds: [b*], credentials: [", "keepIds: [beta-1], credentials: [", "credentials: [{username: one, password: {file: two}}, "} {
		w := watchThreeSubscriptions(t)
		w.loads(w.save(strings.Replace(threeSubscriptions, "credentials: [", conflicting, 1)))
		w.checkHeldBack("acme", "beta")
		w.checkSubscription("acme", acmeBefore)
		w.checkSubscription("beta", betaBefore)
	}
}

func TestAnErrorInAnAliasHoldsBackEverySubscriptionThatUsesIt(t *testing.T) {
	t.Parallel()
	w := watchThreeSubscriptions(t)
	w.loads(w.save(threeSubscriptions + "  x: &x {consume: [orders], allowFrom: office}\n  y: *x\n"))
	w.checkHeldBack("x", "y")
	w.checkSubscription("y", notAdmitted)
}

func TestASubscriptionThatIsInvalidFromTheStartIsNotAdmitted(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, strings.Replace(threeSubscriptions, inBeta, inBeta+"    colour: red\n", 1))
	w.checkHeldBack("beta")
	w.checkSubscription("beta", notAdmitted)
	w.checkSubscription("acme", acmeBefore)
}

func TestASuspendedSubscriptionIsNotAdmittedAndNeedsNoSecret(t *testing.T) {
	t.Parallel()
	f, text := newFolder(t), strings.Replace(threeSubscriptions, inBeta, inBeta+"    suspended: true\n", 1)
	if admitted := f.load(t, text).Groups[0].Listeners[0].Policy.GetSubscriptions(); admitted["beta"] != nil || len(admitted) != 2 {
		t.Errorf("got %v", admitted)
	}
	text += "  thief: {consume: [orders], keepIds: [beta-1]} #!\n"
	expect(t, text, f.loadErrors(t, text), `overlaps "beta-*"`)
}

func TestDeletingAListenersOwnSubscriptionRevokesIt(t *testing.T) {
	text := strings.Replace(threeSubscriptions, "        bind:", "        signIn: none\n        subscription: omega\n        bind:", 1)
	w := watchThreeSubscriptions(t)
	w.loads(w.save(text))
	w.checkSubscription("omega", "[] [orders] [] []")
	w.loads(w.save(strings.Replace(text, omega, "", 1)))
	w.checkSubscription("omega", notAdmitted)
}
