package config_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/config/kinds"
	"github.com/headgate/headgate/internal/testbed"
)

const (
	validCluster  = "bootstrap: [kafka-1:9092]"
	validListener = "cluster: main, bind: 127.0.0.1:9192, ports: {host: localhost, first: 9193, brokerIds: 0-3}"
	validGroup    = "listeners: {public: {" + validListener + "}}"
	validTopic    = "cluster: main, source: internal.orders, groups: [external], consume: {}, allowedNamespaces: [team-a, team-b]"
)

// fakeAPIServer stores resources and Secrets, and writes each result's saved state back to its resource.
type fakeAPIServer struct {
	t         testing.TB
	resources []*config.Resource
	secrets   map[string]string // by namespace/name
	assembler *config.Assembler

	loaded  *config.Config
	results map[string]config.Result // by namespace/name
}

func newFakeAPIServer(t testing.TB) *fakeAPIServer {
	s := &fakeAPIServer{t: t, secrets: map[string]string{"home/password": password, "team-a/password": password, "team-b/password": password}}
	s.restart()
	s.apply(kinds.KafkaCluster, "home/main", validCluster)
	s.apply(kinds.GatewayGroup, "home/external", validGroup)
	s.apply(kinds.VirtualTopic, "home/orders", validTopic)
	s.apply(kinds.Subscription, "home/acme", credentialsFor("acme")+", consume: [orders]")
	return s
}

func fromSecret(name string) string { return "{secretKeyRef: {name: " + name + ", key: value}}" }

func credentialsFor(usernames ...string) string {
	var credentials []string
	for _, username := range usernames {
		credentials = append(credentials, fmt.Sprintf("{username: %s, password: %s}", username, fromSecret("password")))
	}
	return "credentials: [" + strings.Join(credentials, ", ") + "]"
}

func (s *fakeAPIServer) restart() { s.assembler = &config.Assembler{Home: "home"} }

// apply creates a resource, newer than all before it, or changes its spec.
func (s *fakeAPIServer) apply(kind *kinds.Kind, path, settings string) {
	namespace, name, _ := strings.Cut(path, "/")
	at := slices.IndexFunc(s.resources, func(r *config.Resource) bool { return r.UID == path })
	if at < 0 {
		at = len(s.resources)
		created := time.Unix(0, 0)
		if at > 0 {
			created = s.resources[at-1].Created.Add(time.Second)
		}
		s.resources = append(s.resources, &config.Resource{Kind: kind, Namespace: namespace, Name: name, UID: path, Created: created})
	}
	s.resources[at].Spec = nil
	s.resources[at].Generation++
	testbed.Must(s.t, yaml.Unmarshal([]byte("{"+settings+"}"), &s.resources[at].Spec))
}

func (s *fakeAPIServer) delete(path string) {
	s.resources = slices.DeleteFunc(s.resources, func(r *config.Resource) bool { return r.UID == path })
}

func (s *fakeAPIServer) readSecret(namespace, name, _ string) ([]byte, error) {
	if value, found := s.secrets[namespace+"/"+name]; found {
		return []byte(value), nil
	}
	return nil, errors.New("there is no such Secret")
}

// load also checks that a newly started control plane would leave every status unchanged.
func (s *fakeAPIServer) load() {
	s.t.Helper()
	loaded, results, err := s.assembler.Assemble(s.resources, s.readSecret)
	testbed.Must(s.t, err)
	s.loaded, s.results = loaded, map[string]config.Result{}
	for i, resource := range s.resources {
		resource.SavedState, s.results[resource.UID] = results[i].SavedState, results[i]
	}
	_, others, err := (&config.Assembler{Home: "home"}).Assemble(s.resources, s.readSecret)
	testbed.Must(s.t, err)
	if !reflect.DeepEqual(results, others) {
		s.t.Errorf("one control plane says\n%+v\nand another\n%+v", results, others)
	}
	if printed := fmt.Sprint(results, loaded.Errors); strings.Contains(printed, password) {
		s.t.Errorf("the password is in %s", printed)
	}
}

// policy is that of external/public, or nil.
func (s *fakeAPIServer) policy() *api.Policy {
	if listener, err := s.loaded.Listener("external/public"); err == nil {
		return listener.Policy
	}
	return nil
}

// admits loads, and checks that exactly these subscriptions are served, each given as in "acme: user1 user2".
func (s *fakeAPIServer) admits(want ...string) {
	s.t.Helper()
	s.load()
	var got []string
	subscriptions := s.policy().GetSubscriptions()
	for _, name := range slices.Sorted(maps.Keys(subscriptions)) {
		line := name + ":"
		for _, credential := range subscriptions[name].GetCredentials() {
			line += " " + credential.GetUsername()
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("the listener admits %q, want %q\n%+v", got, want, s.results)
	}
}

// reports checks that exactly these resources had problems in the last load. It takes pairs of a resource and a fragment of its
// reason and problems, or of "Unresolved" and its references.
func (s *fakeAPIServer) reports(pairs ...string) {
	s.t.Helper()
	want := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		want[pair[0]] = pair[1]
	}
	for path, result := range s.results {
		got := strings.Join(result.Problems, "; ")
		if result.Reason != "" {
			got = string(result.Reason) + " " + got
		}
		if len(result.Unresolved) > 0 {
			got += "Unresolved " + strings.Join(result.Unresolved, "; ")
		}
		if part, expected := want[path]; expected != (got != "") || !strings.Contains(got, part) {
			s.t.Errorf("%s has %q, want %q", path, got, part)
		}
	}
}
