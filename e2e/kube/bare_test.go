//go:build e2e

package kube

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// manifest is a resource in the control plane's namespace, as a chart's only template.
func (s *system) manifest(kind, name, spec string) (file string) {
	write(s.t, filepath.Join(s.dir, "own/Chart.yaml"), "{apiVersion: v2, name: own, version: 1.0.0}")
	return write(s.t, filepath.Join(s.dir, "own/templates/resource.yaml"),
		fmt.Sprintf("apiVersion: headgate.io/v1alpha1\nkind: %s\nmetadata: {name: %s, namespace: headgate}\nspec: { %s }", kind, name, spec))
}

func (s *system) refuseBareKeys() {
	const bareAllowFrom = "Accepted=False Invalid spec.allowFrom: has no value"
	send := func(command, name, more string) testbed.Credential {
		file := s.manifest("Subscription", name, fmt.Sprintf("credentials: [{username: %s, verifier: %s}], consume: [orders], %s",
			name, policy.NewVerifier(name, testbed.Password(name)), more))
		s.run(strings.Replace(command, "FILE", file, 1))
		return testbed.As(testbed.ScramSHA256, name)
	}
	for name, command := range map[string]string{
		"client-side": "kubectl apply -f FILE", "server-side": "kubectl apply --server-side -f FILE", "helm": "helm upgrade --install own own",
	} {
		resource := "headgate/subscriptions/" + name
		credential := send(command, name, "allowFrom: ")
		s.awaitStatus(resource, bareAllowFrom)
		s.wantRefused(credential)

		open := s.awaitAdmitted(send(command, name, ""))
		s.awaitStatus(resource, accepted)
		send(command, name, "allowFrom: ")
		open.AwaitClose(s.t)
		s.awaitStatus(resource, bareAllowFrom)
		s.delete(pathOf(resource))
	}

	s.run("kubectl apply -f " + s.manifest("KafkaCluster", "bare", "bootstrap: [127.0.0.1:9092]"))
	s.run("kubectl apply -f " + s.manifest("KafkaCluster", "bare", "bootstrap: [127.0.0.1:9092], tls: {ca: }"))
	s.awaitStatus("headgate/kafkaclusters/bare", "Accepted=False Invalid spec.tls.ca: has no value")
	s.delete(pathOf("headgate/kafkaclusters/bare"))
}
