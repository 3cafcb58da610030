package config_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/config/kinds"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

func TestResourcesGiveThePolicyThatTheSameFileDoes(t *testing.T) {
	s := newFakeAPIServer(t)
	s.secrets["home/password"] = "\ufeff" + password + "\r\n"
	s.apply(kinds.VirtualTopic, "home/orders", "cluster: main, source: internal.orders.v3, groups: [external], produce: {}, consume: {}")
	s.apply(kinds.Subscription, "home/acme", credentialsFor("acme")+", produce: [orders], consume: [orders]")
	s.load()
	s.reports()
	if diff := cmp.Diff(newFolder(t).load(t, validConfig).Groups[0].Listeners[0].Policy, s.policy(), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

// asResource rewrites a file's secrets as keys of Secrets, and its local schemas as definitions.
func asResource(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = asResource(value[i])
		}
	case map[string]any:
		if file, _ := value["file"].(string); value["env"] != nil || strings.Contains(file, "/") {
			return testbed.Object{"secretKeyRef": testbed.Object{"name": "any" + path.Ext(file), "key": "value"}}
		}
		if value["registry"] != nil && value["name"] != nil {
			value["definition"] = fmt.Sprintf(`{"type": "record", "name": %q, "fields": []}`, value["name"])
			maps.DeleteFunc(value, func(key string, _ any) bool { return key == "path" || key == "namespace" || key == "name" })
		}
		for key := range value {
			value[key] = asResource(value[key])
		}
	}
	return value
}

func TestEveryEntryOfTheFullExampleWorksAsAResource(t *testing.T) {
	var file map[string]map[string]map[string]any
	testbed.Must(t, yaml.Unmarshal([]byte(folder("../../examples").read(t, "full.yaml")), &file))
	s, f := newFakeAPIServer(t), newFolder(t)
	_, err := certs.Folder(f).Issue("gateway", []string{"*.a.kafka.example.com", "*.b.kafka.example.com", "*.c.kafka.example.com"}, true)
	testbed.Must(t, err)
	s.resources = nil
	s.secrets = map[string]string{"home/any": rand.Text() + rand.Text(), "home/any.pem": f.read(t, "gateway.pem"), "home/any.key": f.read(t, "gateway.key")}
	for _, kind := range kinds.All {
		for name, spec := range file[kind.Section] {
			asResource(spec)
			spec["name"] = name
			object := fmt.Sprint(kind.Singular(), len(s.resources))
			s.resources = append(s.resources, &config.Resource{Kind: kind, Namespace: "home", Name: object, UID: object, Spec: spec})
		}
	}
	s.load()
	s.reports()
	if len(s.loaded.Groups) != len(file["groups"]) || len(s.policy().GetSubscriptions()) == 0 {
		t.Errorf("the groups are %v", s.loaded.Groups)
	}
}

func TestResourcesMayArriveInAnyOrder(t *testing.T) {
	s := newFakeAPIServer(t)
	all := s.resources
	for present := range 1 << len(all) {
		s.resources = nil
		for i, resource := range all {
			if present>>i&1 == 1 {
				s.resources = append(s.resources, resource)
			}
		}
		if len(s.resources) == len(all) {
			s.admits("acme: acme")
		} else {
			s.admits()
		}
		for path, result := range s.results {
			if result.Reason != "" {
				t.Errorf("with %v, %s is rejected: %v", s.resources, path, result.Problems)
			}
		}
	}
}

func TestANameThatKubernetesForbidsCanBeSetInTheSpec(t *testing.T) {
	s := newFakeAPIServer(t)
	const prefix = `name: "logs.*", cluster: main, groups: [external], consume: {}, source: `
	s.apply(kinds.VirtualTopic, "home/older", prefix+`"older.*"`)
	s.apply(kinds.VirtualTopic, "home/newer", prefix+`"newer.*"`)
	s.load()
	s.reports("home/newer", `Conflict the name "logs.*" belongs to VirtualTopic home/older`)
	if source := s.policy().GetVirtualTopics()["logs.*"].GetSource(); source != "older.*" {
		t.Errorf("logs.* is %q", source)
	}
}

func TestAResourceCannotReadTheHostsFilesOrVariables(t *testing.T) {
	f := newFolder(t)
	file := f.write(t, "Order.avsc", `{"type": "record", "name": "Order", "fields": []}`)
	t.Setenv("HOST_PASSWORD", password)
	for _, ref := range []string{
		"{file: " + file + "}", "{env: HOST_PASSWORD}", password, "{secretKeyRef: {name: ../home/password, key: value}}",
		"{secretKeyRef: {name: password, key: value, namespace: home}}",
	} {
		s := newFakeAPIServer(t)
		s.apply(kinds.Subscription, "team-a/app", "consume: [orders], credentials: [{username: app, password: "+ref+"}]")
		s.admits("acme: acme")
		s.reports("team-a/app", "Invalid spec.credentials[0].password")
	}

	s := newFakeAPIServer(t)
	s.apply(kinds.SchemaRegistry, "home/registry", `url: "https://registry.example.com"`)
	const topic = "cluster: main, source: s, groups: [external], produce: {schema: {registry: registry, "
	s.apply(kinds.VirtualTopic, "home/local", topic+"path: "+string(f)+", name: Order}}")
	s.apply(kinds.VirtualTopic, "home/inline", topic+"definition: '"+f.read(t, "Order.avsc")+"'}}")
	s.load()
	s.reports("home/local", "cannot name a file")
	if topics := s.policy().GetVirtualTopics(); topics["local"] != nil || topics["inline"].GetProduce().GetSchema().GetSubject() != "Order" {
		t.Errorf("the topics are %v", topics)
	}
}

func TestABadResourceFallsBackAndBlocksNoRevocation(t *testing.T) {
	for _, c := range []struct {
		kind                 *kinds.Kind
		path, spec, wantText string
	}{
		{kinds.KafkaCluster, "home/main", "bootstrap: [no-port]", "Invalid spec.bootstrap[0]: "},
		{kinds.GatewayGroup, "home/external", validGroup + ", securty: {}", `did you mean "security"`},
		{kinds.GatewayGroup, "home/external", strings.Replace(validGroup, "9193", "9192", 1), "listeners.public.bind; choose"},
		{kinds.GatewayGroup, "home/external", validGroup + ", admin: {token: " + fromSecret("absent") + "}", "spec.admin.token: there is no such Secret"},
		{kinds.VirtualTopic, "home/orders", validTopic + ", produce: {quota: {}}", "Invalid spec.produce.quota: "},
	} {
		t.Run(c.wantText, func(t *testing.T) {
			s := newFakeAPIServer(t)
			s.load()
			s.apply(c.kind, c.path, c.spec)
			s.apply(kinds.Subscription, "team-a/app", credentialsFor("app")+", consume: [orders]")
			s.admits("acme: acme", "team-a_app: app")
			s.reports(c.path, c.wantText)
			if !strings.Contains(s.loaded.Errors.Error(), c.kind.Name+" "+c.path+": spec") {
				t.Errorf("the operator is told %v", s.loaded.Errors)
			}
			s.restart()
			s.delete("home/acme")
			s.admits("team-a_app: app")
			s.reports(c.path, c.wantText)
		})
	}
}

func TestAListenerWithNoValueIsWithdrawn(t *testing.T) {
	s := newFakeAPIServer(t)
	s.admits("acme: acme")
	s.apply(kinds.GatewayGroup, "home/external", "listeners: {public: null}")
	s.load()
	if s.policy() != nil || s.results["home/external"].Reason != config.Invalid {
		t.Errorf("the result is %+v, and the policy %v", s.results["home/external"], s.policy())
	}
}

func TestWhatABadSpecWithdrawsIsWithdrawnAndWhatItAddsWaits(t *testing.T) {
	s := newFakeAPIServer(t)
	s.apply(kinds.VirtualTopic, "home/orders", strings.Replace(validTopic, ", team-b", "", 1))
	s.apply(kinds.Subscription, "team-a/app", credentialsFor("a")+", consume: [orders]")
	s.apply(kinds.Subscription, "team-b/app", credentialsFor("b")+", consume: [orders]")
	s.admits("acme: acme", "team-a_app: a")
	s.apply(kinds.VirtualTopic, "home/orders", strings.Replace(validTopic, "team-a, ", "", 1)+", unknownKey: 1")
	s.admits("acme: acme")
	s.apply(kinds.GatewayGroup, "home/external", "listeners: {other: {"+validListener+"}}, unknownKey: 1")
	s.admits()
	if len(s.loaded.Groups) != 0 {
		t.Errorf("the groups are %v", s.loaded.Groups)
	}
}

func TestABadSpecThatRepointsATopicWithdrawsItsOldSource(t *testing.T) {
	s := newFakeAPIServer(t)
	s.admits("acme: acme")
	s.apply(kinds.VirtualTopic, "home/orders", strings.Replace(validTopic, "internal.orders", "scrubbed.orders", 1)+", unknownKey: 1")
	s.admits()
}

func TestABadSpecKeepsTheRestrictionsThatWereLastApplied(t *testing.T) {
	const restriction = ", security: {connection: {perSubLimit: 3}}"
	for name, restrict := range map[string]func(*fakeAPIServer){
		"beside a listener whose cluster is missing": func(s *fakeAPIServer) {
			s.apply(kinds.GatewayGroup, "home/external", strings.Replace(validGroup, "public:", "early: {cluster: absent, bind: nowhere, sidecar: {broker: b, brokers: b}}, public:", 1)+restriction)
			s.load()
			s.restart()
		},
		"before their status was written": func(s *fakeAPIServer) {
			s.apply(kinds.GatewayGroup, "home/external", validGroup+restriction)
			_, _, err := s.assembler.Assemble(s.resources, s.readSecret)
			testbed.Must(s.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFakeAPIServer(t)
			s.load()
			restrict(s)
			s.apply(kinds.GatewayGroup, "home/external", validGroup+restriction+", unknownKey: 1")
			for range 2 {
				s.load()
				if s.policy().GetSecurity().GetConnection().GetPerSubLimit() != 3 {
					t.Errorf("the restrictions are %v", s.policy().GetSecurity())
				}
				s.restart()
			}
		})
	}
}

func TestAGatewaysOwnSecretThatGoesBadKeepsItsLastValueUntilARestart(t *testing.T) {
	s, f := newFakeAPIServer(t), newFolder(t)
	s.secrets["home/cert"], s.secrets["home/key"] = f.read(t, "gateway.pem"), f.read(t, "gateway.key")
	s.apply(kinds.GatewayGroup, "home/external",
		fmt.Sprintf("listeners: {public: {%s, tls: {cert: %s, key: %s}}}", validListener, fromSecret("cert"), fromSecret("key")))
	s.admits("acme: acme")
	s.secrets["home/key"] = f.read(t, "other.key")
	s.apply(kinds.Subscription, "home/acme", credentialsFor("renamed")+", consume: [orders]")
	for range 2 {
		s.admits("acme: renamed")
		s.reports("home/external", "Invalid spec.listeners.public.tls.key: is not the key")
		if key := s.loaded.Secret(s.loaded.Groups[0].Listeners[0].TLS.GetKey()); key+"\n" != f.read(t, "gateway.key") {
			t.Error("the listener has lost its key")
		}
	}
	s.restart()
	s.admits()
}

func TestAnUnresolvedReferenceIsDroppedAndTheRestApplies(t *testing.T) {
	s := newFakeAPIServer(t)
	s.apply(kinds.Subscription, "home/acme", fmt.Sprintf(`consume: [gone, orders], produce: [orders], listeners: [gone/public, external/public],
		credentials: [{username: old, password: %s}, {token: {provider: gone, subject: s}}, {username: new, password: %s}]`,
		fromSecret("gone"), fromSecret("password")))
	s.admits("acme: new")
	if unresolved := s.results["home/acme"].Unresolved; len(unresolved) != 5 || len(s.loaded.HeldBack) > 0 {
		t.Errorf("unresolved are %q, and held back %q", unresolved, s.loaded.HeldBack)
	}
	s.apply(kinds.Subscription, "home/acme", credentialsFor("acme")+", consume: [orders], listeners: [gone/public]")
	s.admits()
	s.reports("home/acme", `Unresolved spec.listeners[0]: no listener "gone/public"`)
	s.apply(kinds.Subscription, "home/acme", credentialsFor("acme")+", consume: [gone, orders, orders]")
	s.load()
	s.reports("home/acme", `Invalid spec.consume[2]: "orders" is listed twice`)
}

func TestABadSubscriptionIsHeldBackAsInAFile(t *testing.T) {
	s := newFakeAPIServer(t)
	s.apply(kinds.Subscription, "home/acme", credentialsFor("kept", "revoked")+", consume: [orders]")
	s.load()
	s.apply(kinds.Subscription, "home/acme", credentialsFor("kept", "added")+", consume: [orders], keepIds: [hg.x]")
	s.admits("acme: kept")
	if message := s.loaded.Errors.Error(); !strings.HasPrefix(message, "Subscription home/acme: subscriptions.acme.keepIds[0]: ") {
		t.Errorf("the error is %s", message)
	}
	delete(s.secrets, "home/password")
	s.admits("acme:")
}

func TestAListenerThatWouldAdmitAnyoneAdmitsNobody(t *testing.T) {
	s := newFakeAPIServer(t)
	s.apply(kinds.GatewayGroup, "home/external",
		"listeners: {public: {"+strings.Replace(validListener, "127.0.0.1", "0.0.0.0", 1)+", plaintext: true, signIn: none, subscription: acme}}")
	s.apply(kinds.Subscription, "home/acme", "consume: [orders], allowFrom: [10.0.0.0/8]")
	s.admits("acme:")
	s.apply(kinds.Subscription, "home/acme", "consume: [orders]")
	s.admits()
	s.reports("home/external", "Unresolved spec.listeners.public.signIn: anyone")
	s.delete("home/acme")
	s.apply(kinds.Subscription, "team-a/acme", "consume: [orders], allowFrom: [0.0.0.0/0]")
	s.admits()
	s.reports("home/external", "Unresolved spec.listeners.public.subscription")
}

// BenchmarkAssemble has a virtual topic for every five subscriptions, as BenchmarkReload does.
func BenchmarkAssemble(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s := newFakeAPIServer(b)
			for i := range size {
				if i%5 == 0 {
					s.apply(kinds.VirtualTopic, fmt.Sprint("home/topic-", i/5), validTopic)
				}
				name := fmt.Sprint("app-", i)
				s.apply(kinds.Subscription, "team-a/"+name,
					fmt.Sprintf("consume: [topic-%d], credentials: [{username: %s, verifier: %s}]", i/5, name, policy.DecoyVerifier(name)))
			}
			s.load()
			s.reports()
			for b.Loop() {
				_, _, err := (&config.Assembler{Home: "home"}).Assemble(s.resources, s.readSecret)
				testbed.Must(b, err)
			}
		})
	}
}
