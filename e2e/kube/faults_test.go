//go:build e2e

package kube

import (
	"fmt"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

func (s *system) subscribe(namespace, name, username, more string) testbed.Credential {
	verifier := policy.NewVerifier(username, testbed.Password(username))
	testbed.Must(s.t, s.create(namespace+"/subscriptions", "Subscription", name,
		fmt.Sprintf("credentials: [{username: %s, verifier: %s}], consume: [orders], %s", username, verifier, more)))
	return testbed.As(testbed.ScramSHA256, username)
}

func (s *system) surviveBadResources() {
	s.patch(pathOf(external), `{"spec": {"securty": {}}}`)
	s.patch(pathOf(orders), `{"spec": {"produce": {"quota": {}}}}`)
	typo := s.subscribe("team-a", "typo", "typo", "allowfrom: [192.0.2.1]")
	s.subscribe("team-a", "a-rival", "billing", "")
	testbed.Must(s.t, s.create("team-a/virtualtopics", "VirtualTopic", "mine", "cluster: main, source: secret, groups: [external], consume: {}"))
	first := s.subscribe("team-a", "first", "first", "")
	second := s.subscribe("headgate", "second", "second", "")
	statuses := map[string]string{
		external:                       `Accepted=False Invalid spec: unknown key "securty"; did you mean "security"?`,
		orders:                         "Accepted=False Invalid spec.produce.quota: the quota has no rate",
		"team-a/subscriptions/typo":    `Accepted=False Invalid spec: unknown key "allowfrom"`,
		"team-a/subscriptions/a-rival": "Accepted=False Conflict",
		"team-a/virtualtopics/mine":    "Accepted=False NotAllowed",
		billing:                        accepted,
	}
	for name, says := range statuses {
		s.awaitStatus(name, says)
	}
	bystander := s.awaitAdmitted(testbed.As(testbed.Plain, "billing"))
	revoked := s.awaitAdmitted(first)
	s.wantRefused(typo)
	versions := func() (all string) {
		for _, name := range []string{external, orders, billing, "team-a/subscriptions/typo", "team-a/subscriptions/a-rival"} {
			all += testbed.Dig[string](s.t, s.get(pathOf(name)), "metadata", "resourceVersion") + " "
		}
		return all
	}
	before := versions()

	s.patch(pathOf("team-a/subscriptions/first"), `{"metadata": {"finalizers": ["example.com/linger"]}}`)
	s.delete(pathOf("team-a/subscriptions/first"))
	revoked.AwaitClose(s.t)
	s.wantRefused(first)

	revoked = s.awaitAdmitted(second)
	s.restartControlPlanes()
	s.delete(pathOf("headgate/subscriptions/second"))
	revoked.AwaitClose(s.t)
	s.wantRefused(second)
	s.wantResponse(bystander)
	if versions() != before {
		s.t.Errorf("the control planes rewrote a status: the versions were %s and are %s", before, versions())
	}
	s.run("headgate certs --operator alice")
	s.wantFailure("headgate status --cert fleet/operator-alice.pem --control-plane "+s.controlPlanes[0].ports[9645], "GatewayGroup headgate/external: spec")

	s.patch(pathOf(external), `{"spec": {"securty": null}}`)
	s.awaitStatus(external, accepted)
}

func (s *system) restartControlPlanes() {
	for _, controlPlane := range s.controlPlanes {
		controlPlane.Stop()
	}
	s.startControlPlanes()
}

func (s *system) startControlPlanes() {
	for _, controlPlane := range s.controlPlanes {
		controlPlane.start()
	}
	for _, controlPlane := range s.controlPlanes {
		controlPlane.awaitReady()
	}
}

func (s *system) surviveOutage() {
	staying, restarted := s.controlPlanes[0], s.controlPlanes[1]
	home := s.subscribe("headgate", "home", "home", "")
	open := s.awaitAdmitted(home)
	testbed.Must(s.t, s.create("headgate/subscriptions", "Subscription", "rival",
		fmt.Sprintf("consume: [orders], credentials: [{username: billing, verifier: %s}]", policy.NewVerifier("billing", "rival"))))
	s.awaitStatus(rival, "Accepted=False Conflict")
	restarted.Stop()
	// Open watches continue, so this takes effect only after the outage.
	s.delete("/apis/rbac.authorization.k8s.io/v1/namespaces/team-a/rolebindings/headgate-control-plane")
	s.Kill()
	restarted.start().AwaitLog("serving nothing until")
	if restarted.ask(restarted.main.StartupProbe) == nil {
		s.t.Error("a control plane serves before it has read the resources")
	}
	staying.AwaitLog("the API server is unreachable")
	s.wantFailure("headgate status --cert fleet/operator-alice.pem --control-plane "+staying.ports[9645], "the API server is unreachable")
	testbed.Must(s.t, staying.ask(staying.main.ReadinessProbe))
	s.wantResponse(open)
	s.teamClient = s.awaitAdmitted(testbed.As(testbed.Plain, "billing"))

	s.restartServer()
	restarted.awaitReady()
	s.wantResponse(open)
	s.patch(pathOf("headgate/subscriptions/home"), `{"spec": {"suspended": true}}`)
	open.AwaitClose(s.t)
}

func (s *system) loseNamespace() {
	for _, controlPlane := range s.controlPlanes {
		controlPlane.AwaitLog("namespace team-a cannot be read")
	}
	s.teamClient.AwaitClose(s.t)
	s.wantRefused(testbed.As(testbed.Plain, "billing"))
	s.wantRefused(testbed.Credential{Mechanism: testbed.Plain, Username: "billing", Password: "rival"})
	s.run("kubectl -n team-a create rolebinding again --role headgate-control-plane --serviceaccount headgate:headgate-control-plane")
	s.awaitAdmitted(testbed.As(testbed.Plain, "billing"))
	s.awaitStatus(rival, "Accepted=False Conflict")
}
