package config_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/config/kinds"
	"github.com/headgate/headgate/internal/testbed"
)

const (
	revokeAfter = 5 * time.Second
	withoutOne  = "two<2040 [] [orders prices] [beta-*] [10.0.0.0/16]"
)

// logsProblem waits until both the status and the log have a problem with that text.
func (w *watched) logsProblem(text string) {
	w.t.Helper()
	w.await(text, func() bool {
		logged := strings.ReplaceAll(w.read(w.t, "log"), `\"`, `"`)
		return strings.Contains(strings.Join(w.Status().Problems, "\n"), text) && strings.Contains(logged, text)
	})
}

func (w *watched) waitForSubscription(name, want string) {
	w.t.Helper()
	w.await(want, func() bool { return summary(w.policy().GetSubscriptions()[name]) == want })
}

// runConcurrently runs all cases at once, however few cores there are, since they mostly wait.
func runConcurrently[T any](t *testing.T, cases map[string]T, run func(*testing.T, T)) {
	t.Parallel()
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { run(t, c) }) })
	}
	running.Wait()
}

func TestAPasswordThatStaysLostIsRevokedAndComesBackWithItsFile(t *testing.T) {
	remove := func(w *watched) { testbed.Must(w.t, os.Remove(w.path("one"))) }
	after := func(text string) func(*watched) {
		return func(w *watched) {
			w.save(text)()
			w.await("the error", func() bool { return len(w.Status().Problems) > 0 })
			remove(w)
		}
	}
	runConcurrently(t, map[string]func(*watched){
		"deleted":                        remove,
		"emptied":                        func(w *watched) { w.write(w.t, "one", "") },
		"left with a line end":           func(w *watched) { w.write(w.t, "one", "\r\n") },
		"while the file is not YAML":     after("clusters: ["),
		"while another secret is absent": after(strings.Replace(threeSubscriptions, bootstrapLine, bootstrapLine+"\n    tls: {ca: {file: absent}}", 1)),
		"while it is held back":          after(strings.Replace(threeSubscriptions, inBeta, inBeta+"    colour: red\n", 1)),
	}, func(t *testing.T, lose func(*watched)) {
		w := watchThreeSubscriptions(t)
		began := time.Now()
		lose(w)
		w.waitForSubscription("beta", withoutOne)
		if waited := time.Since(began); waited < revokeAfter {
			t.Errorf("it was revoked after %s", waited)
		}
		w.logsProblem(`the credential "one" is revoked`)
		w.checkSubscription("acme", acmeBefore)
		w.replace(t, "one", password)
		w.waitForSubscription("beta", betaBefore)
	})
}

func TestABrieflyMissingPasswordRevokesNothingAndBlocksNoRevocation(t *testing.T) {
	t.Parallel()
	w := watchThreeSubscriptions(t)
	w.loads(func() { testbed.Must(t, os.Remove(w.path("one"))) })
	w.loads(w.save(strings.Replace(threeSubscriptions, omega, "", 1)))
	w.checkHeldBack("beta")
	w.checkSubscription("beta", betaBefore)
	w.checkSubscription("omega", notAdmitted)
	w.loads(func() { w.replace(t, "one", password) })
	w.checkHeldBack()
	if log := w.read(t, "log"); strings.Count(log, "there is no file") != 1 || strings.Contains(log, "revoked") {
		t.Errorf("want the error logged once, got:\n%s", log)
	}
	if w.latest.Load().RecheckAt != (time.Time{}) {
		t.Error("a revocation is still due")
	}
}

func TestAPasswordIsReplacedWhileTheFileIsInvalid(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, validConfig)
	w.rejects("not valid YAML", w.save("clusters: ["))
	w.replace(t, "acme.password", "another")
	w.await("the new password", func() bool { return w.accepts("another") })
	w.logsProblem("not valid YAML")
}

func TestAPasswordMissingAtStartupRevokesOnlyItsCredential(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, threeSubscriptions)
	w.checkHeldBack("beta")
	w.checkSubscription("beta", "[] [orders prices] [beta-*] [10.0.0.0/16]")
	w.replace(t, "two", password)
	w.waitForSubscription("beta", withoutOne)
}

// withAccessSecrets returns a configuration that has an admin token and a clientCa.
func withAccessSecrets(t *testing.T) (folder, string) {
	f := newFolder(t)
	f.write(t, "token", "admin-secret")
	return f, edited(t,
		"  external:", "  external:\n    admin: {token: {file: token}}",
		bindLine, bindLine+inListener+strings.TrimSuffix(gatewayTLS, "}")+", clientCa: {file: ca.pem}}")
}

// grantsAccess reports whether the original admin token and the original clientCa still grant access.
func grantsAccess(loaded *config.Config, authorities string) (token, listener bool) {
	group := loaded.Groups[0]
	given := loaded.Secret(group.Admin.GetToken())
	trusted := loaded.Secret(group.Listeners[0].TLS.GetClientCa())
	// With no value, nothing would be checked.
	return given == "admin-secret" || given == "",
		trusted+"\n" == authorities || trusted == "" || len(group.Listeners[0].Policy.GetSubscriptions()) > 0
}

func TestAnAdminTokenAndAClientCAAreRevokedLikeAPassword(t *testing.T) {
	runConcurrently(t, map[string]string{
		"alone":                      bootstrapLine,
		"with a file that is shared": bootstrapLine + "\n    tls: {ca: {file: ca.pem}}",
	}, func(t *testing.T, cluster string) {
		f, text := withAccessSecrets(t)
		w, authorities := f.watch(t, strings.Replace(text, bootstrapLine, cluster, 1)), f.read(t, "ca.pem")
		are := func(want bool) func() bool {
			return func() bool {
				token, listener := grantsAccess(w.latest.Load(), authorities)
				return token == want && listener == want
			}
		}
		began := time.Now()
		testbed.Must(t, os.Remove(w.path("token")))
		w.write(t, "ca.pem", "# nobody\n")
		w.await("the revocations", are(false))
		if waited := time.Since(began); waited < revokeAfter {
			t.Errorf("they were revoked after %s", waited)
		}
		w.logsProblem("the admin token is revoked")
		w.logsProblem("the authorities are revoked")
		if ca := w.policy().GetCluster().GetTls().GetCa(); ca != nil && w.latest.Load().Secret(ca)+"\n" != authorities {
			t.Error("the cluster has lost its authorities")
		}

		w.replace(t, "token", "admin-secret")
		w.replace(t, "ca.pem", authorities)
		w.await("their return", func() bool { return are(true)() && !w.Status().Refused })
		w.checkSubscription("acme", "acme [orders] [orders] [] []")
	})
}

func TestAMissingAdminTokenOrClientCAIsRevokedAtStartup(t *testing.T) {
	t.Parallel()
	f, text := withAccessSecrets(t)
	authorities := f.read(t, "ca.pem")
	f.write(t, "token", "")
	f.write(t, "ca.pem", "")
	w := f.watch(t, text)
	if token, listener := grantsAccess(w.latest.Load(), authorities); token || listener || w.policy().GetUnusable() == "" {
		t.Errorf("the token grants access: %t, the listener: %t, with %v", token, listener, w.policy())
	}
}

func TestDamagedAuthoritiesAndAMistypedPathRevokeNothing(t *testing.T) {
	t.Parallel()
	f, text := withAccessSecrets(t)
	w, authorities := f.watch(t, text), f.read(t, "ca.pem")
	w.loads(func() { w.replace(t, "ca.pem", authorities+authorities[:len(authorities)/2]) })
	w.logsProblem("cut short or damaged")
	w.rejects("there is no file", w.save(strings.Replace(text, "ca.pem", "ca.pme", 1)))
	loaded := w.latest.Load()
	if _, listener := grantsAccess(loaded, authorities); !listener || time.Until(loaded.RecheckAt) < time.Hour {
		t.Errorf("the authorities are revoked, or will be at %s", loaded.RecheckAt)
	}
}

func TestDeletedAndEmptiedSecretsRevokeWhatTheyGave(t *testing.T) {
	t.Parallel()
	s, f := newFakeAPIServer(t), newFolder(t)
	authorities := f.read(t, "ca.pem")
	s.secrets["home/cert"], s.secrets["home/key"] = f.read(t, "gateway.pem"), f.read(t, "gateway.key")
	s.secrets["home/ca"], s.secrets["home/token"] = authorities, "admin-secret"
	s.apply(kinds.GatewayGroup, "home/external", fmt.Sprintf("admin: {token: %s}, listeners: {public: {%s, tls: {cert: %s, key: %s, clientCa: %s}}}",
		fromSecret("token"), validListener, fromSecret("cert"), fromSecret("key"), fromSecret("ca")))
	are := func(want bool) {
		t.Helper()
		s.load()
		if token, listener := grantsAccess(s.loaded, authorities); token != want || listener != want {
			t.Errorf("the token grants access: %t, the listener: %t, want %t", token, listener, want)
		}
	}
	are(true)
	s.secrets["home/password"] = ""
	s.admits("acme:")

	delete(s.secrets, "home/token")
	s.secrets["home/ca"] = ""
	are(true)
	time.Sleep(time.Until(s.loaded.RecheckAt.Add(time.Millisecond)))
	are(false)
	s.reports("home/external", "Invalid", "home/acme", "Unresolved")
	s.restart()
	are(false)
	s.secrets["home/ca"], s.secrets["home/token"] = authorities, "admin-secret"
	are(true)
}
