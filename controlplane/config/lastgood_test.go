package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

const ownSecret = "0123456789abcdef0123456789abcdef"

func clusterPassword(file string) []string {
	return []string{bootstrapLine, bootstrapLine + "\n    tls: {}\n    sasl: {mechanism: PLAIN, username: gateway, password: {file: " + file + "}}"}
}

func TestALostSecretThatGrantsNoAccessKeepsItsValueAndDelaysNoRevocation(t *testing.T) {
	type use struct {
		edit []string
		bad  string // or else the file is deleted
	}
	hashKey := []string{"consume: {}", "consume: {redact: [{key: true, hash: {key: {file: own}}}]}"}
	authorities := []string{bootstrapLine, bootstrapLine + "\n    tls: {ca: {file: own}}"}
	runConcurrently(t, map[string]use{
		"a cluster's password":  {edit: clusterPassword("own")},
		"an emptied password":   {edit: clusterPassword("own"), bad: "\n"},
		"a ledger's password":   {edit: []string{"  external:", "  external:\n    ledger: {valkey: [localhost:6379], password: {file: own}}"}},
		"a registry's token":    {edit: []string{"groups:", "registries:\n  main: {url: 'https://localhost', bearerToken: {file: own}}\ngroups:"}},
		"a hash key":            {edit: hashKey},
		"a hash key cut short":  {edit: hashKey, bad: "01"},
		"a cluster's authority": {edit: authorities, bad: "# none"},
	}, func(t *testing.T, c use) {
		f, text, good := newFolder(t), edited(t, c.edit...), ownSecret
		if c.edit[1] == authorities[1] {
			good = strings.TrimSpace(f.read(t, "ca.pem"))
		}
		ref := &api.Secret{Source: &api.Secret_File{File: f.write(t, "own", good)}}
		w := f.watch(t, text+omega)
		if c.bad == "" {
			testbed.Must(t, os.Remove(w.path("own")))
		} else {
			w.replace(t, "own", c.bad)
		}
		w.await("the error", func() bool { return w.Status().Refused })
		w.save(text)()
		w.waitForSubscription("omega", notAdmitted)
		w.save(text + "    suspended: true\n")()
		w.waitForSubscription("acme", notAdmitted)
		w.logsProblem("its last good value stays in use")
		if got := w.latest.Load().Secret(ref); got != good || !w.Status().Refused {
			t.Errorf("it serves %q, with %+v", got, w.Status())
		}

		next := good + "#"
		if c.edit[1] == authorities[1] {
			next = "# renewed\n" + good
		}
		w.replace(t, "own", next)
		w.await("the new value", func() bool { return w.latest.Load().Secret(ref) == next && !w.Status().Refused })
	})
}

func TestAMistypedPathHasNoLastGoodValue(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write(t, "own", ownSecret)
	w := f.watch(t, edited(t, clusterPassword("own")...))
	w.rejects("there is no file", w.save(edited(t, clusterPassword("onw")...)))
}

func TestAKeptValueDoesNotKeepAnAdminTokenThatSharesItsFile(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write(t, "own", ownSecret)
	w := f.watch(t, edited(t, append(clusterPassword("own"), "  external:", "  external:\n    admin: {token: {file: own}}")...))
	testbed.Must(t, os.Remove(w.path("own")))
	w.await("the revocation", func() bool {
		loaded := w.latest.Load()
		token := loaded.Secret(loaded.Groups[0].Admin.GetToken())
		return token != ownSecret && token != ""
	})
	w.loads(w.save(w.read(t, "headgate.yaml") + omega))
	if got := w.latest.Load().Secret(w.policy().GetCluster().GetSasl().GetPassword()); got != ownSecret {
		t.Errorf("the cluster's password is %q", got)
	}
}
