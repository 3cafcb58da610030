//go:build e2e

// Package kube tests the resources, the chart and docs/guides/kubernetes.md against a real kube-apiserver.
package kube

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

type object = testbed.Object

// server is a kube-apiserver with its etcd, and with no controller, scheduler or kubelet.
type server struct {
	*testbed.Process

	t         *testing.T
	url       string
	authority *testbed.Authority
	token     string // an administrator's
	http      *http.Client
}

func program(t *testing.T, pkg, name string) string {
	return testbed.Built(t, filepath.Join(".tools/conda", pkg, "bin", name), "e2e-kube")
}

func write(t *testing.T, path, content string) string {
	testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(content)
}

// startServer does not wait for it.
func startServer(t *testing.T) (s *server, again func()) {
	dir := t.TempDir()
	first := testbed.FreePorts(t, 3)
	etcd := "http://" + testbed.Loopback(first)
	peers := "http://" + testbed.Loopback(first+1)
	testbed.Start(t, "etcd", program(t, "etcd", "etcd"), "--data-dir", filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", peers)
	s = &server{t: t, url: "https://" + testbed.Loopback(first+2), authority: testbed.NewAuthority(t), token: rand.Text()}
	s.http = &http.Client{Timeout: testbed.Timeout, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: s.authority.TLS().RootCAs}, ForceAttemptHTTP2: true,
	}}
	pair := s.authority.Settings("127.0.0.1")
	cert := testbed.Dig[string](t, pair, "cert", "file")
	key := testbed.Dig[string](t, pair, "key", "file")
	again = func() {
		s.Process = testbed.Start(t, "kube-apiserver", program(t, "kubernetes-server", "kube-apiserver"), "--etcd-servers", etcd,
			"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", fmt.Sprint(first+2),
			"--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.96.0.0/16",
			"--tls-cert-file", cert, "--tls-private-key-file", key, "--authorization-mode", "RBAC",
			"--token-auth-file", write(t, filepath.Join(dir, "tokens"), s.token+",admin,admin,system:masters\n"),
			"--service-account-issuer", s.url, "--service-account-key-file", cert, "--service-account-signing-key-file", key)
	}
	again()
	return s, again
}

func (s *server) awaitReady() {
	testbed.Eventually(s.t, func() error {
		_, err := s.send(http.MethodGet, "/readyz", "", "")
		return err
	})
}

// kubeconfig writes a kubeconfig file that authenticates with the token.
func (s *server) kubeconfig(token string) string {
	return write(s.t, filepath.Join(s.t.TempDir(), "kubeconfig"), fmt.Sprintf(`
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test`, s.url, s.authority.File, token))
}

func (s *server) send(method, path, contentType, body string) ([]byte, error) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", contentType)
	response, err := s.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

func (s *server) must(method, path, contentType, body string) (answer object) {
	s.t.Helper()
	text, err := s.send(method, path, contentType, body)
	testbed.Must(s.t, err)
	testbed.Must(s.t, json.Unmarshal(text, &answer))
	return answer
}

func (s *server) get(path string) object { return s.must(http.MethodGet, path, "", "") }

func (s *server) delete(path string) { s.must(http.MethodDelete, path, "", "") }

func (s *server) patch(path, patch string) {
	s.must(http.MethodPatch, path, "application/merge-patch+json", patch)
}

// pathOf takes a resource as in "team-a/subscriptions/billing".
func pathOf(resource string) string { return "/apis/headgate.io/v1alpha1/namespaces/" + resource }

// create adds a resource to a collection such as "team-a/subscriptions".
func (s *server) create(collection, kind, name, spec string) error {
	_, err := s.send(http.MethodPost, pathOf(collection), "application/yaml",
		fmt.Sprintf("apiVersion: headgate.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}", kind, name, spec))
	return err
}

// resource has the fields of a Kubernetes resource that give its status.
type resource struct {
	Metadata struct {
		Name, ResourceVersion string
		Generation            int
	}
	Status struct {
		Conditions []struct {
			Type, Status, Reason, Message string
			ObservedGeneration            int
		}
	}
}

// conditions lists the conditions that are about the present spec, as in "Accepted=False Invalid spec.bind: ...".
func (r resource) conditions() (text string) {
	for _, c := range r.Status.Conditions {
		if c.ObservedGeneration == r.Metadata.Generation {
			text += fmt.Sprintf("%s=%s %s %s\n", c.Type, c.Status, c.Reason, c.Message)
		}
	}
	return text
}

const accepted = "Accepted=True Accepted \nResolvedRefs=True"

func (s *server) awaitStatus(name, part string) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		var r resource
		text, err := s.send(http.MethodGet, pathOf(name), "", "")
		if err == nil {
			err = json.Unmarshal(text, &r)
		}
		if err == nil && !strings.Contains(r.conditions(), part) {
			err = fmt.Errorf("%s says %q, and not %q", name, r.conditions(), part)
		}
		return err
	})
}
