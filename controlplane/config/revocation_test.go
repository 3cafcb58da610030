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

// says waits until the status and the log both have a problem in those words.
func (w *watched) says(text string) {
	w.t.Helper()
	w.await(text, func() bool {
		logged := strings.ReplaceAll(w.read(w.t, "log"), `\"`, `"`)
		return strings.Contains(strings.Join(w.Status().Problems, "\n"), text) && strings.Contains(logged, text)
	})
}

func (w *watched) comesToGive(name, want string) {
	w.t.Helper()
	w.await(want, func() bool { return summary(w.policy().GetSubscriptions()[name]) == want })
}

// together runs cases that mostly wait at once, however few cores there are.
func together[T any](t *testing.T, cases map[string]T, run func(*testing.T, T)) {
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
			w.await("the fault", func() bool { return len(w.Status().Problems) > 0 })
			remove(w)
		}
	}
	together(t, map[string]func(*watched){
		"deleted":                        remove,
		"emptied":                        func(w *watched) { w.write(w.t, "one", "") },
		"left with a line end":           func(w *watched) { w.write(w.t, "one", "\r\n") },
		"while the file is not YAML":     after("clusters: ["),
		"while another secret is absent": after(strings.Replace(shared, bootstrapLine, bootstrapLine+"\n    tls: {ca: {file: absent}}", 1)),
		"while it is held back":          after(strings.Replace(shared, inBeta, inBeta+"    colour: red\n", 1)),
	}, func(t *testing.T, lose func(*watched)) {
		w := watchShared(t)
		began := time.Now()
		lose(w)
		w.comesToGive("beta", withoutOne)
		if waited := time.Since(began); waited < revokeAfter {
			t.Errorf("it was revoked after %s", waited)
		}
		w.says(`the credential "one" is revoked`)
		w.gives("acme", acmeWas)
		w.replace(t, "one", password)
		w.comesToGive("beta", asItWas)
	})
}

func TestABriefGapRevokesNothingAndBlocksNoRevocation(t *testing.T) {
	t.Parallel()
	w := watchShared(t)
	w.loads(func() { testbed.Must(t, os.Remove(w.path("one"))) })
	w.loads(w.save(strings.Replace(shared, omega, "", 1)))
	w.holdsBack("beta")
	w.gives("beta", asItWas)
	w.gives("omega", nowhere)
	w.loads(func() { w.replace(t, "one", password) })
	w.holdsBack()
	if log := w.read(t, "log"); strings.Count(log, "there is no file") != 1 || strings.Contains(log, "revoked") {
		t.Errorf("want the fault logged once, got:\n%s", log)
	}
	if w.latest.Load().RecheckAt != (time.Time{}) {
		t.Error("a revocation is still due")
	}
}

func TestAPasswordIsReplacedWhileTheFileIsFaulty(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, sound)
	w.refuses("not valid YAML", w.save("clusters: ["))
	w.replace(t, "acme.password", "another")
	w.await("the new password", func() bool { return w.accepts("another") })
	w.says("not valid YAML")
}

func TestAPasswordThatIsLostAtTheStartCostsOnlyItsCredential(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, shared)
	w.holdsBack("beta")
	w.gives("beta", "[] [orders prices] [beta-*] [10.0.0.0/16]")
	w.replace(t, "two", password)
	w.comesToGive("beta", withoutOne)
}

// guarded has an admin token and clients' authorities.
func guarded(t *testing.T) (folder, string) {
	f := newFolder(t)
	f.write(t, "token", "admin-secret")
	return f, edited(t,
		"  external:", "  external:\n    admin: {token: {file: token}}",
		bindLine, bindLine+inListener+strings.TrimSuffix(gatewayTLS, "}")+", clientCa: {file: ca.pem}}")
}

// opens says which of the token and the authorities still give access.
func opens(loaded *config.Config, authorities string) (token, listener bool) {
	group := loaded.Groups[0]
	given := loaded.Secret(group.Admin.GetToken())
	trusted := loaded.Secret(group.Listeners[0].TLS.GetClientCa())
	// With no value, nothing would be checked.
	return given == "admin-secret" || given == "",
		trusted+"\n" == authorities || trusted == "" || len(group.Listeners[0].Policy.GetSubscriptions()) > 0
}

func TestAnAdminTokenAndClientsAuthoritiesAreRevokedLikeAPassword(t *testing.T) {
	together(t, map[string]string{
		"alone":                      bootstrapLine,
		"with a file that is shared": bootstrapLine + "\n    tls: {ca: {file: ca.pem}}",
	}, func(t *testing.T, cluster string) {
		f, text := guarded(t)
		w, authorities := f.watch(t, strings.Replace(text, bootstrapLine, cluster, 1)), f.read(t, "ca.pem")
		are := func(want bool) func() bool {
			return func() bool {
				token, listener := opens(w.latest.Load(), authorities)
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
		w.says("the admin token is revoked")
		w.says("the authorities are revoked")
		if ca := w.policy().GetCluster().GetTls().GetCa(); ca != nil && w.latest.Load().Secret(ca)+"\n" != authorities {
			t.Error("the cluster has lost its authorities")
		}

		w.replace(t, "token", "admin-secret")
		w.replace(t, "ca.pem", authorities)
		w.await("their return", func() bool { return are(true)() && !w.Status().Refused })
		w.gives("acme", "acme [orders] [orders] [] []")
	})
}

func TestAStartGoesWithoutALostTokenOrAuthorities(t *testing.T) {
	t.Parallel()
	f, text := guarded(t)
	authorities := f.read(t, "ca.pem")
	f.write(t, "token", "")
	f.write(t, "ca.pem", "")
	w := f.watch(t, text)
	if token, listener := opens(w.latest.Load(), authorities); token || listener || w.policy().GetUnusable() == "" {
		t.Errorf("the token opens: %t, the listener: %t, with %v", token, listener, w.policy())
	}
}

func TestDamagedAuthoritiesAndAMistypedPathRevokeNothing(t *testing.T) {
	t.Parallel()
	f, text := guarded(t)
	w, authorities := f.watch(t, text), f.read(t, "ca.pem")
	w.loads(func() { w.replace(t, "ca.pem", authorities+authorities[:len(authorities)/2]) })
	w.says("cut short or damaged")
	w.refuses("there is no file", w.save(strings.Replace(text, "ca.pem", "ca.pme", 1)))
	loaded := w.latest.Load()
	if _, listener := opens(loaded, authorities); !listener || time.Until(loaded.RecheckAt) < time.Hour {
		t.Errorf("the authorities are revoked, or will be at %s", loaded.RecheckAt)
	}
}

func TestDeletedAndEmptiedSecretsRevokeWhatTheyGave(t *testing.T) {
	t.Parallel()
	s, f := newStore(t), newFolder(t)
	authorities := f.read(t, "ca.pem")
	s.secrets["home/cert"], s.secrets["home/key"] = f.read(t, "gateway.pem"), f.read(t, "gateway.key")
	s.secrets["home/ca"], s.secrets["home/token"] = authorities, "admin-secret"
	s.apply(kinds.GatewayGroup, "home/external", fmt.Sprintf("admin: {token: %s}, listeners: {public: {%s, tls: {cert: %s, key: %s, clientCa: %s}}}",
		fromSecret("token"), soundListener, fromSecret("cert"), fromSecret("key"), fromSecret("ca")))
	are := func(want bool) {
		t.Helper()
		s.load()
		if token, listener := opens(s.loaded, authorities); token != want || listener != want {
			t.Errorf("the token opens: %t, the listener: %t, want %t", token, listener, want)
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
