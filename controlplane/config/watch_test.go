package config_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// watched is a folder whose configuration is being watched.
type watched struct {
	folder
	*config.Watcher
	t      *testing.T
	latest atomic.Pointer[config.Config]
}

func upTo(text, end string) string {
	head, _, _ := strings.Cut(text, end)
	return head
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// replace saves a file by renaming a new one into place.
func (f folder) replace(t testing.TB, name, content string) {
	testbed.Must(t, os.Rename(f.write(t, name+".new", content), f.path(name)))
}

func (f folder) watch(t *testing.T, text string) *watched {
	w := &watched{folder: f, t: t}
	log, err := os.Create(f.path("log"))
	testbed.Must(t, err)
	t.Cleanup(func() { log.Close() })
	w.Watcher, err = config.Watch(t.Context(), f.write(t, "headgate.yaml", text), slog.New(slog.NewTextHandler(log, nil)), w.latest.Store)
	testbed.Must(t, err)
	t.Cleanup(w.Wait)
	return w
}

func (w *watched) policy() *api.Policy { return w.latest.Load().Groups[0].Listeners[0].Policy }

func (w *watched) await(what string, holds func() bool) {
	w.t.Helper()
	testbed.Eventually(w.t, func() error {
		if holds() {
			return nil
		}
		return fmt.Errorf("waiting for %s, with %+v", what, w.Status())
	})
}

// loads waits for the load that follows a change.
func (w *watched) loads(change func()) {
	w.t.Helper()
	before := w.latest.Load()
	change()
	w.await("a load", func() bool { return w.latest.Load() != before })
}

// rejects waits until a change is rejected with that text, and checks that nothing was loaded.
func (w *watched) rejects(wantText string, change func()) {
	w.t.Helper()
	before := w.latest.Load()
	change()
	w.await(wantText, func() bool {
		return w.Status().Refused && strings.Contains(strings.Join(w.Status().Problems, "\n"), wantText)
	})
	if w.latest.Load() != before {
		w.t.Fatalf("it was loaded before it was rejected: %v", w.policy())
	}
}

func (w *watched) save(text string) func() {
	return func() { w.replace(w.t, "headgate.yaml", text) }
}

func (w *watched) accepts(password string) bool {
	credentials := w.policy().GetSubscriptions()["acme"].GetCredentials()
	return len(credentials) == 1 && credentials[0].GetVerifier() == policy.NewVerifier("acme", password).String()
}

func TestABadFileLeavesTheLastGoodConfigurationAndSaysWhy(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, validConfig)
	w.rejects("holds no settings", w.save(""))
	w.rejects("not valid YAML", w.save(edited(t, lastLine, "consume: [ord")))
	w.rejects(`did you mean "bind"`, w.save(edited(t, "bind:", "bnid:")))
	w.rejects("no such file", func() { testbed.Must(t, os.Remove(w.path("headgate.yaml"))) })
	w.rejects("not a regular file", func() { testbed.Must(t, syscall.Mkfifo(w.path("headgate.yaml"), 0o600)) })
	if log := w.read(t, "log"); strings.Count(log, "keeping the last good configuration") != 5 || !strings.Contains(log, "headgate.yaml:9:9") {
		t.Errorf("the log has:\n%s", log)
	}
	w.loads(w.save(validConfig))
	if status := w.Status(); status.Refused || len(status.Problems) > 0 {
		t.Errorf("a good file leaves %+v", status)
	}
}

func TestAFileThatParsesIsNotLoadedWhileItsWriterHasItOpen(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, validConfig)
	head, tail, _ := strings.Cut(validConfig, "subscriptions:")
	var file *os.File
	w.rejects("still open for writing", func() {
		var err error
		file, err = os.Create(w.path("headgate.yaml"))
		testbed.Must(t, err)
		fmt.Fprint(file, head)
	})
	w.loads(func() {
		fmt.Fprint(file, "subscriptions:", tail)
		testbed.Must(t, file.Close())
	})
	if !w.accepts(password) {
		t.Errorf("got %v", w.policy())
	}
}

func TestACertificateWaitsForItsKey(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, edited(t, bindLine, bindLine+inListener+gatewayTLS))
	holds := func(name string) {
		loaded := w.latest.Load()
		tls := loaded.Groups[0].Listeners[0].TLS
		if loaded.Secret(tls.GetCert())+"\n" != w.read(t, name+".pem") || loaded.Secret(tls.GetKey())+"\n" != w.read(t, name+".key") {
			t.Errorf("the configuration does not hold the pair %s", name)
		}
	}
	holds("gateway")
	w.write(t, "former.pem", w.read(t, "gateway.pem"))
	w.write(t, "former.key", w.read(t, "gateway.key"))
	w.issue(t, "other", nil)
	w.loads(func() { w.replace(t, "gateway.pem", w.read(t, "other.pem")) })
	w.logsProblem("is not the key of the first certificate")
	holds("former")
	w.loads(func() { w.replace(t, "gateway.key", w.read(t, "other.key")) })
	holds("other")
}

func TestAConfigurationHasTheGatewaysSecretsAndShowsNone(t *testing.T) {
	f := newFolder(t)
	f.write(t, "kafka", "\ufeffkafka-secret\r\n")
	t.Setenv("ADMIN_TOKEN", "admin-secret")
	loaded := f.load(t, edited(t,
		bootstrapLine, bootstrapLine+"\n    sasl: {mechanism: PLAIN, username: gateway, password: {file: kafka}}",
		"  external:", "  external:\n    admin: {token: {env: ADMIN_TOKEN}}"))
	f.write(t, "kafka", "later")
	for ref, want := range map[*api.Secret]string{
		loaded.Written.GetClusters()["main"].GetSasl().GetPassword():                "kafka-secret",
		loaded.Groups[0].Admin.GetToken():                                           "admin-secret",
		loaded.Written.GetSubscriptions()["acme"].GetCredentials()[0].GetPassword(): "",
	} {
		if got := loaded.Secret(ref); got != want {
			t.Errorf("%v is %q, want %q", ref, got, want)
		}
	}
	if printed := fmt.Sprintf("%+v", loaded); strings.Contains(printed, "-secret") {
		t.Errorf("printing it shows a secret: %s", printed)
	}
}

func TestANewPasswordReplacesTheOld(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, validConfig)
	w.write(t, "acme.password", "another")
	w.await("the new password", func() bool { return w.accepts("another") })
}

// The signal reaches every watcher, so this test runs alone.
func TestSIGHUPLoadsAgain(t *testing.T) {
	t.Setenv("ACME", password)
	w := newFolder(t).watch(t, edited(t, passwordRef, "{env: ACME}"))
	t.Setenv("ACME", "another")
	w.loads(func() { testbed.Must(t, syscall.Kill(os.Getpid(), syscall.SIGHUP)) })
	if !w.accepts("another") {
		t.Errorf("got %v", w.policy())
	}
}

func TestWatchFailsOnAFileThatCannotBeServed(t *testing.T) {
	t.Parallel()
	path := newFolder(t).write(t, "headgate.yaml", edited(t, "bind:", "bnid:"))
	_, err := config.Watch(t.Context(), path, slog.New(slog.DiscardHandler), func(*config.Config) { t.Error("it was loaded") })
	if err == nil || !strings.Contains(err.Error(), "bnid") {
		t.Errorf("got %v", err)
	}
}

func TestWatchingOneGroupNeedsNoOthersSecretsAndStaysWithIt(t *testing.T) {
	t.Parallel()
	w := &watched{folder: newFolder(t), t: t}
	var err error
	w.Watcher, err = config.WatchGroup(t.Context(), w.write(t, "headgate.yaml", validConfig), "", slog.New(slog.DiscardHandler), w.latest.Store)
	testbed.Must(t, err)
	w.loads(w.save(edited(t, "\ngroups:", "\ngroups:\n  another:\n    admin: {token: {file: absent}}\n    listeners: {l: {cluster: main, "+bindLine+", "+portsLine+"}}")))
	if groups := w.latest.Load().Groups; len(groups) != 1 || groups[0].Name != "external" {
		t.Errorf("got %v", groups)
	}
	w.rejects(`there is no group "external"`, w.save(strings.ReplaceAll(validConfig, "external", "renamed")))
}

// BenchmarkReload measures from a saved file to its load, with five subscriptions to a virtual topic.
func BenchmarkReload(b *testing.B) {
	for _, proof := range []string{"verifier", "password"} {
		for _, subscriptions := range []int{10, 1000, 10_000} {
			b.Run(fmt.Sprint(proof, "/", subscriptions), func(b *testing.B) {
				f := folder(b.TempDir())
				f.write(b, "acme.password", password)
				var topics, entries strings.Builder
				for i := range subscriptions {
					user := fmt.Sprint("user-", i)
					value := policy.DecoyVerifier(user).String()
					if proof == "password" {
						value = "{file: " + f.write(b, user, user) + "}"
					}
					if i%5 == 0 {
						fmt.Fprintf(&topics, "  topic-%d: {cluster: main, source: source-%[1]d, groups: [external], consume: {}}\n", i/5)
					}
					fmt.Fprintf(&entries, "  %s:\n    credentials: [{username: %[1]s, %s: %s}]\n    consume: [topic-%d]\n", user, proof, value, i/5)
				}
				text := strings.Replace(validConfig, "subscriptions:", topics.String()+"subscriptions:", 1) + entries.String()
				ctx, cancel := context.WithCancel(b.Context())
				defer cancel()
				loads := make(chan *config.Config, 1)
				_, err := config.Watch(ctx, f.write(b, "headgate.yaml", text), slog.New(slog.DiscardHandler), func(c *config.Config) { loads <- c })
				testbed.Must(b, err)
				if errs := (<-loads).Errors; len(errs) > 0 {
					b.Fatal(errs)
				}
				b.ReportAllocs()
				for b.Loop() {
					f.replace(b, "headgate.yaml", text)
					<-loads
				}
			})
		}
	}
}
