package config_test

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/controlplane/config/kinds"
	"github.com/headgate/headgate/policy"
)

func TestATeamGetsNothingThatItWasNotGiven(t *testing.T) {
	granted := credentialsFor("app") + ", consume: [orders]"
	for _, c := range []struct {
		kind                 *kinds.Kind
		path, spec, wantText string
	}{
		{kinds.Subscription, "team-c/app", "consume: [orders]", `Unresolved spec.consume[0]: no VirtualTopic "orders" offers consume to namespace team-c`},
		{kinds.Subscription, "team-a/app", granted + ", name: acme", "NotAllowed spec.name"},
		{kinds.Subscription, "team-a/app", granted + ", keepIds: [billing]", "NotAllowed spec.keepIds[0]"},
		{kinds.Subscription, "team-a/app", granted + ", allowedNamespaces: [team-a]", `unknown key "allowedNamespaces"`},
		{kinds.Subscription, "team-a/app", granted + ", allowFrom: [" + strings.Repeat("10.0.0.1, ", 1000) + "]", "NotAllowed a team's Subscription may hold"},
		{kinds.Subscription, "team-a/app", granted + ", keepIds: [" + strings.Repeat("x", 513) + "]", "NotAllowed a team's Subscription may hold"},
		{kinds.Subscription, "team-a/app", "consume: [orders], " + credentialsFor(strings.Split("abcdefghijk", "")...), "NotAllowed spec.credentials[10]"},
		{kinds.Subscription, "team-a/app", granted + ", keepIds: [a, b, c, d, e, f, g, h, i, j, k]", "may keep 10 ids"},
		{kinds.Subscription, "team-a/app", "consume: [orders], credentials: [{certificate: {dns: acme.example.com}}]", "a certificate needs a password"},
		{kinds.Subscription, "team-a/a.dot", granted, "is not a subscription name"},
		{kinds.VirtualTopic, "team-a/mine", validTopic, "NotAllowed a VirtualTopic is allowed only in the control plane's namespace"},
	} {
		t.Run(c.wantText, func(t *testing.T) {
			s := newFakeAPIServer(t)
			s.apply(c.kind, c.path, c.spec)
			s.admits("acme: acme")
			s.reports(c.path, c.wantText)
			if refused := s.results[c.path].Reason != ""; strings.Contains(s.loaded.Errors.Error(), c.path) != refused {
				t.Errorf("the operator is told %q", s.loaded.Errors)
			}
			if topics := s.policy().GetVirtualTopics(); len(topics) != 1 {
				t.Errorf("the topics are %v", topics)
			}
		})
	}
}

func TestATeamsSecretsAreThoseOfItsOwnNamespace(t *testing.T) {
	s := newFakeAPIServer(t)
	delete(s.secrets, "team-a/password")
	s.apply(kinds.Subscription, "team-a/acme", credentialsFor("app")+", consume: [orders]")
	s.admits("acme: acme", "team-a_acme:")
	s.reports("team-a/acme", "Unresolved spec.credentials[0].password: there is no such Secret")
}

func TestWhatATeamCanMakeALoadDoIsBounded(t *testing.T) {
	s := newFakeAPIServer(t)
	s.secrets["team-a/password"] = strings.Repeat("x", 513)
	s.apply(kinds.Subscription, "team-a/app", credentialsFor("app")+", consume: [orders]")
	s.apply(kinds.Subscription, "team-b/app", "consume: [orders], allowFrom: ["+strings.Repeat("nowhere, ", 900)+"]")
	s.admits("acme: acme", "team-a_app:")
	s.reports("team-a/app", "more than the 512 bytes", "team-b/app", "Invalid spec.allowFrom[0]")
	if len(s.loaded.Errors) != 10 {
		t.Errorf("the operator is told of %d errors", len(s.loaded.Errors))
	}
}

func TestATeamIsNotToldASourceTopicsName(t *testing.T) {
	s := newFakeAPIServer(t)
	s.apply(kinds.VirtualTopic, "home/twin", validTopic)
	s.apply(kinds.Subscription, "team-a/app", credentialsFor("app")+", consume: [orders, twin]")
	s.load()
	s.reports("team-a/app", "both lead to")
	if strings.Contains(fmt.Sprint(s.results["team-a/app"]), "internal.orders") {
		t.Errorf("its status says %+v", s.results["team-a/app"])
	}
}

func TestAUsernameIsNotFreedWhileItsOwnersNamespaceIsUnreadable(t *testing.T) {
	s := newFakeAPIServer(t)
	s.apply(kinds.Subscription, "team-b/older", credentialsFor("b")+", consume: [orders]")
	other := s.resources[len(s.resources)-1]
	s.apply(kinds.Subscription, "team-a/newer", credentialsFor("contested")+", consume: [orders]")
	s.load()
	s.apply(kinds.Subscription, "team-b/older", credentialsFor("b", "contested")+", consume: [orders]")
	s.load()
	before := s.results[other.UID]
	s.delete("team-a/newer")
	other.LostConflict = true
	s.admits("acme: acme", "team-b_older: b")
	if !reflect.DeepEqual(before, s.results[other.UID]) {
		t.Errorf("its result was %+v, and is %+v", before, s.results[other.UID])
	}
}

func TestAUsernameStaysWithItsOwner(t *testing.T) {
	s := newFakeAPIServer(t)
	s.apply(kinds.Subscription, "team-b/older", credentialsFor("b", "contested")+", consume: [orders]")
	s.apply(kinds.Subscription, "team-a/newer", credentialsFor("a", "contested")+", consume: [orders]")
	s.admits("acme: acme", "team-b_older: b contested")
	s.reports("team-a/newer", `Conflict spec.credentials[1]: "contested" belongs to another subscription`)

	s.apply(kinds.Subscription, "team-b/older", credentialsFor("b")+", consume: [orders]")
	s.admits("acme: acme", "team-a_newer: a contested", "team-b_older: b")

	// A misspelt key is read as the one that was meant, so it makes a claim too.
	for _, key := range []string{"username: a,", "usernme: a,"} {
		s.apply(kinds.Subscription, "team-b/older", strings.Replace(credentialsFor("b", "a"), "username: a,", key, 1)+", consume: [orders]")
		s.admits("acme: acme", "team-a_newer: a contested", "team-b_older: b")
		s.reports("team-b/older", "Conflict")
	}
	s.restart()
	s.admits("acme: acme", "team-a_newer: a contested")
}

func TestATokensSubjectStaysInOneNamespaceWhicheverProviderNamesItsIssuer(t *testing.T) {
	s := newFakeAPIServer(t)
	withToken := func(provider string) string {
		return "consume: [orders], credentials: [{token: {subject: billing, provider: " + provider + "}}]"
	}
	for _, audience := range []string{"one", "two"} {
		s.apply(kinds.IdentityProvider, "home/"+audience, `issuer: "https://login.example.com", audience: `+audience)
	}
	s.apply(kinds.Subscription, "team-a/first", withToken("one"))
	s.apply(kinds.Subscription, "team-b/rival", withToken("two"))
	s.apply(kinds.Subscription, "team-a/second", withToken("two"))
	s.admits("acme: acme", "team-a_first: ", "team-a_second: ")
	s.reports("team-b/rival", "Conflict spec.credentials[0]")
}

func TestKeptIDsAreAllowedByTheClusterAndStayWithTheirOwner(t *testing.T) {
	s := newFakeAPIServer(t)
	const allowed = `, allowedKeepIds: [{namespace: team-a, ids: ["app-*"]}, {namespace: team-b, ids: ["app-*"]}]`
	s.apply(kinds.KafkaCluster, "home/main", validCluster+allowed)
	s.apply(kinds.Subscription, "team-b/older", credentialsFor("b")+", consume: [orders]")
	s.apply(kinds.Subscription, "team-a/newer", credentialsFor("a")+`, consume: [orders], keepIds: ["app-a*", app-a1]`)
	s.load()
	s.reports()
	for id, wantText := range map[string]string{"app-*": "Conflict", "app-a*": "Conflict", "app-a2": "Conflict", "ap*": "NotAllowed", "*": "Invalid"} {
		s.apply(kinds.Subscription, "team-b/older", credentialsFor("b")+`, consume: [orders], keepIds: ["`+id+`"]`)
		s.admits("acme: acme", "team-a_newer: a", "team-b_older: b")
		s.reports("team-b/older", wantText+" spec.keepIds[0]")
		if kept := s.policy().GetSubscriptions()["team-b_older"].GetKeepIds(); len(kept) > 0 {
			t.Errorf("with %s it keeps %q", id, kept)
		}
	}
	s.apply(kinds.KafkaCluster, "home/main", validCluster)
	s.admits("acme: acme", "team-b_older: b")
}

func TestNothingThatATeamWritesAffectsAnotherResource(t *testing.T) {
	keys := rapid.SampledFrom([]string{
		"credentials", "credentialz", "username", "password", "verifier", "token", "provider", "subject", "certificate", "dns", "expires",
		"secretKeyRef", "name", "key", "file", "listeners", "produce", "consume", "keepIds", "allowFrom", "suspended", "signIn", "groups", "<<", "",
	})
	texts := rapid.SampledFrom([]any{"acme", "orders", "password", "billing", "b*", "*", "external/public", "10.0.0.0/8", "", true, int64(7), 1.5, nil})
	var anything func(t *rapid.T, depth int) any
	settings := func(t *rapid.T, depth int) map[string]any {
		drawn := map[string]any{}
		for range rapid.IntRange(0, 3).Draw(t, "settings") {
			drawn[keys.Draw(t, "key")] = anything(t, depth+1)
		}
		return drawn
	}
	anything = func(t *rapid.T, depth int) any {
		switch form := rapid.IntRange(0, 2).Draw(t, "form"); {
		case form == 0 || depth > 3:
			return texts.Draw(t, "text")
		case form == 1:
			return []any{anything(t, depth+1), anything(t, depth+1)}
		}
		return settings(t, depth)
	}
	s := newFakeAPIServer(t)
	s.apply(kinds.KafkaCluster, "home/main", validCluster+`, allowedKeepIds: [{namespace: team-a, ids: ["*", "b*"]}]`)
	s.apply(kinds.Subscription, "team-a/older", "")
	s.apply(kinds.Subscription, "home/acme", fmt.Sprintf("consume: [orders], keepIds: [billing], credentials: [{username: acme, verifier: %s}]", policy.DecoyVerifier("acme")))
	older := s.resources[len(s.resources)-1]
	older.Created = time.Time{}
	s.load()
	before := s.policy().GetSubscriptions()["acme"]
	rapid.Check(t, func(rt *rapid.T) {
		older.Spec = map[string]any{"consume": []any{"orders"}, "credentials": []any{settings(rt, 1)}, "keepIds": []any{texts.Draw(rt, "id")}}
		maps.Copy(older.Spec, settings(rt, 0))
		s.load()
		delete(s.results, older.UID)
		s.reports()
		if after := s.policy().GetSubscriptions()["acme"]; !proto.Equal(before, after) {
			rt.Fatalf("%v has left acme as %v", older.Spec, after)
		}
		if _, err := policy.Compile(s.policy()); err != nil {
			rt.Fatalf("%v gives a policy that gateways reject: %v", older.Spec, err)
		}
	})
}
