//go:build e2e

package kube

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/headgate/headgate/internal/testbed"
)

func (s *system) installChart() {
	s.run(s.install)
	s.must(http.MethodPost, "/api/v1/namespaces/headgate/serviceaccounts", "application/json", `{"metadata": {"name": "default"}}`)
	// The restricted level only warns of a Deployment. It refuses a pod.
	admit := func(template object) error {
		testbed.Dig[object](s.t, template, "metadata")["name"] = "trial"
		text, err := json.Marshal(template)
		testbed.Must(s.t, err)
		_, err = s.send(http.MethodPost, "/api/v1/namespaces/headgate/pods?dryRun=All", "application/json", string(text))
		return err
	}
	for _, name := range []string{"headgate-control-plane", "headgate-gateway-external-eu-west-1a", "headgate-gateway-external-eu-west-1b"} {
		template := testbed.Dig[object](s.t, s.get(deployments+name), "spec", "template")
		testbed.Must(s.t, admit(template))
		delete(testbed.Dig[object](s.t, template, "spec"), "securityContext")
		if err := admit(template); err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
			s.t.Errorf("with no security context, %s gives %v", name, err)
		}
	}
	write(s.t, filepath.Join(s.dir, "rest.yaml"), `
image: {repository: headgate, pullSecrets: [pull]}
controlPlane: {consoleSecret: console, revoked: ["0123", "AB:CD"]}
groups: {internal: {ports: [443, 9193-9204], serviceType: NodePort, serviceAccountName: msk, serviceAnnotations: {a: b},
  certificateVolume: {csi: {driver: csi.cert-manager.io, readOnly: true}}}}
networkPolicy: {monitors: [{namespaceSelector: {}}], members: [{ipBlock: {cidr: 192.0.2.0/24}}]}`)
	const other = "helm template other deploy/helm/headgate -n headgate -f rest.yaml"
	s.run(other + ` >other.yaml; grep -q kafka-9204 other.yaml; grep -q 'ip_unprivileged_port_start, value: "443"' other.yaml
		kubectl create --dry-run=server --warnings-as-errors -f other.yaml`)
	s.run(`grep -q 'serviceAccountName: "msk"' other.yaml; grep -q 'runAsUser: 65532' other.yaml`)
	s.run(`grep -qF 'revoked.txt: "0123\nAB:CD"' other.yaml; grep -q 'driver: csi.cert-manager.io' other.yaml`)
	for _, openshift := range []string{" --api-versions security.openshift.io/v1", " --set openshift=true"} {
		s.run(other + openshift + ` >openshift.yaml; test "$(grep -cE 'runAsUser|runAsGroup|fsGroup' openshift.yaml)" = 0
			kubectl create --dry-run=server --warnings-as-errors -f openshift.yaml`)
	}
	s.wantFailure(other+" --set groups.internal.zone=a", "zone")
	s.wantFailure(other+" --set networkPolicy.enabled=null", "enabled")
	s.wantFailure(other+" --set 'groups.internal.ports={9640-9650}'", "must not be exposed")
	s.wantFailure(other+" --set 'groups.internal.ports={9192,9204-9193}'", "runs backwards")
}

func (s *system) checkRoles() {
	s.run("kubectl -n team-a create rolebinding people --role headgate-subscriber --user member")
	const controlPlane = "system:serviceaccount:headgate:headgate-control-plane"
	for _, c := range []struct {
		user, verb, namespace, group, resource, subresource string
		allowed                                             bool
	}{
		{"member", "update", "team-a", "headgate.io", "subscriptions", "", true},
		{"member", "update", "team-a", "headgate.io", "subscriptions", "status", false},
		{"member", "create", "headgate", "headgate.io", "subscriptions", "", false},
		{controlPlane, "list", "headgate", "", "secrets", "", true},
		{controlPlane, "list", "team-a", "", "secrets", "", false},
		{controlPlane, "watch", "team-a", "", "secrets", "", false},
		{controlPlane, "list", "kube-system", "", "secrets", "", false},
		{controlPlane, "update", "headgate", "", "secrets", "", false},
		{controlPlane, "update", "headgate", "headgate.io", "virtualtopics", "", false},
		{controlPlane, "update", "team-a", "headgate.io", "subscriptions", "", false},
		{"system:serviceaccount:headgate:default", "list", "headgate", "", "secrets", "", false},
	} {
		testbed.Eventually(s.t, func() error {
			review := s.must(http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews", "application/json", fmt.Sprintf(
				`{"spec": {"user": %q, "resourceAttributes": {"verb": %q, "namespace": %q, "group": %q, "resource": %q, "subresource": %q}}}`,
				c.user, c.verb, c.namespace, c.group, c.resource, c.subresource))
			if testbed.Dig[bool](s.t, review, "status", "allowed") != c.allowed {
				return fmt.Errorf("the access review disagrees with %+v", c)
			}
			return nil
		})
	}
	s.run("kubectl -n team-a create secret generic database; kubectl -n team-a label secret database headgate.io/secret=true")
	s.wantFailure("kubectl -n team-a get secret database --as "+controlPlane, "Forbidden")
	s.wantFailure("kubectl -n team-a get secrets --field-selector metadata.name=database --as "+controlPlane, "Forbidden")
}

func (s *system) checkDefinitions() {
	const listener = "listeners: {l: {cluster: main, bind: 127.0.0.1:9192, security: {connection: {}}, ports: {host: h, first: 9193, brokerIds: 1}}}"
	for spec, says := range map[string]string{
		listener + ", security: {connection: {closeDelayMs: 600001}}":       "less than or equal to 600000",
		listener + ", admin: {token: {file: token}}":                        "secretKeyRef: Required",
		strings.Replace(listener, "ports:", "sni: {brokers: b}, ports:", 1): "only one schema",
	} {
		if err := s.create("headgate/gatewaygroups", "GatewayGroup", "trial", spec); err == nil || !strings.Contains(err.Error(), says) {
			s.t.Errorf("%s gives %v, want %q", spec, err, says)
		}
	}
	testbed.Must(s.t, s.create("headgate/gatewaygroups", "GatewayGroup", "trial", listener))
	s.awaitStatus("headgate/gatewaygroups/trial", accepted)
	stored := s.get(pathOf("headgate/gatewaygroups/trial"))
	if filled := testbed.Dig[object](s.t, stored, "spec", "listeners", "l", "security", "connection"); len(filled) > 0 {
		s.t.Errorf("the listener has been given %v, which would override its group's", filled)
	}
	s.delete(pathOf("headgate/gatewaygroups/trial"))
}
