package acl_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/cmd/headgate/internal/acl"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
)

func TestTheLeastACLsThatServeTheVirtualTopicsAreListed(t *testing.T) {
	type topics = map[string]*api.PolicyTopic
	produced := func(source string) *api.PolicyTopic {
		return &api.PolicyTopic{Source: source, Produce: &api.ProduceControls{}}
	}
	consumed := func(source string) *api.PolicyTopic {
		return &api.PolicyTopic{Source: source, Consume: &api.ConsumeControls{}}
	}
	redacted := consumed("people")
	redacted.Consume.Redact = []*api.Redaction{{}}
	const groups, ids = `Read, Delete on consumer groups prefixed "hg."`, `Write on transactional ids prefixed "hg."`
	for name, c := range map[string]struct {
		policies []*api.Policy
		want     []string
	}{
		"nothing is published": {[]*api.Policy{{}}, nil},
		"producing, with no subscription yet": {
			[]*api.Policy{{VirtualTopics: topics{"a": produced("x")}}},
			[]string{`Write, DescribeConfigs on topic "x"`, ids},
		},
		"consuming": {
			[]*api.Policy{{VirtualTopics: topics{"a*": consumed("x.*")}}},
			[]string{`Read, DescribeConfigs on topics prefixed "x."`, groups},
		},
		"a prefix covers another listener's source": {
			[]*api.Policy{{VirtualTopics: topics{"a*": consumed("x*")}}, {VirtualTopics: topics{"b": produced("x"), "c*": consumed("xy*")}}},
			[]string{`Write on topic "x"`, `Read, DescribeConfigs on topics prefixed "x"`, groups, ids},
		},
		"kept ids follow their subscription's grants": {
			[]*api.Policy{{
				VirtualTopics: topics{"a": consumed("x")},
				Subscriptions: map[string]*api.PolicySubscription{"acme": {Consume: []string{"a"}, KeepIds: []string{"billing", "old-*", "old-1"}}},
			}},
			[]string{
				`Read, DescribeConfigs on topic "x"`, `Read, Delete on consumer group "billing"`, groups, `Read, Delete on consumer groups prefixed "old-"`,
			},
		},
		"clients authenticate to the broker": {
			[]*api.Policy{{SignIn: "broker", VirtualTopics: topics{"x": produced("x"), "people": redacted}}},
			[]string{`Describe on every topic`, `Read on topic "people"`},
		},
		"and the group has zones": {
			[]*api.Policy{{SignIn: "broker", Placement: &api.Placement{}, VirtualTopics: topics{"x": produced("x")}}},
			[]string{`Describe on every topic`, `DescribeConfigs on topic "x"`},
		},
		"Read implies Describe": {
			[]*api.Policy{{SignIn: "broker"}, {VirtualTopics: topics{"*": consumed("*")}}},
			[]string{`Read, DescribeConfigs on every topic`, groups},
		},
	} {
		var listeners []*config.Listener
		for _, spec := range c.policies {
			listeners = append(listeners, &config.Listener{Policy: spec})
		}
		var got []string
		for _, needed := range acl.Needed(listeners) {
			got = append(got, needed.String())
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestThePrincipalIsKnownUnlessItComesFromAToken(t *testing.T) {
	read := func(ref testbed.Object) string { return testbed.Output(t, "cat", ref["file"].(string)) }
	pair := testbed.NewAuthority(t).Settings("gateway.test")
	chain := read(pair["key"].(testbed.Object)) + read(pair["cert"].(testbed.Object))
	mutual := &api.ClusterTls{Cert: &api.Secret{}}
	for want, cluster := range map[string]*api.Cluster{
		"User:ANONYMOUS":       {Tls: &api.ClusterTls{}},
		"User:CN=gateway.test": {Tls: mutual},
		"User:headgate":        {Tls: mutual, Sasl: &api.ClusterSasl{Username: "headgate"}},
		"":                     {Tls: mutual, Sasl: &api.ClusterSasl{Oauth: &api.ClientCredentials{ClientId: "app"}}},
	} {
		if got := acl.Principal(cluster, func(*api.Secret) string { return chain }); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
