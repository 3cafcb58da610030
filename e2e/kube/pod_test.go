//go:build e2e

package kube

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

const deployments = "/apis/apps/v1/namespaces/headgate/deployments/"

type podSpec struct {
	ServiceAccountName         string
	SecurityContext            struct{ RunAsUser, RunAsGroup int }
	InitContainers, Containers []container
	Volumes                    []struct {
		Name      string
		Secret    struct{ SecretName string }
		ConfigMap struct{ Name string }
	}
}

type container struct {
	Command, Args []string
	Ports         []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                                []struct{ Name, MountPath string }
	StartupProbe, ReadinessProbe, LivenessProbe probe
}

type probe struct{ HTTPGet struct{ Path, Port string } }

// pod does a kubelet's part for one of the chart's Deployments: it runs the containers' commands as processes, with
// folders for their volumes and loopback ports for their own.
type pod struct {
	*testbed.Process

	t        *testing.T
	name     string
	main     container
	env      []string
	ports    map[int]string
	localize *strings.Replacer
}

// newPod runs the init containers. The replacements, in pairs of old and new, stand in for the cluster's DNS.
func newPod(m *manual, s *server, deployment string, replacements ...string) *pod {
	t := m.t
	var spec podSpec
	text, err := json.Marshal(testbed.Dig[object](t, s.get(deployments+deployment), "spec", "template", "spec"))
	testbed.Must(t, err)
	testbed.Must(t, json.Unmarshal(text, &spec))
	image := read(t, "../../Dockerfile")
	user := fmt.Sprintf("USER %d:%d\n", spec.SecurityContext.RunAsUser, spec.SecurityContext.RunAsGroup)
	if !strings.Contains(image, user) || !strings.Contains(image, `ENTRYPOINT ["/usr/bin/headgate"]`) {
		t.Errorf("%s expects an image with %s and headgate as its entrypoint", deployment, user)
	}
	p := &pod{t: t, name: deployment, main: spec.Containers[0], ports: map[int]string{}}
	p.env = []string{"env", "-i", m.env[0], "HEADGATE_ENVOY=" + testbed.Envoy(t)}
	if account := spec.ServiceAccountName; account != "" {
		token := s.must(http.MethodPost, "/api/v1/namespaces/headgate/serviceaccounts/"+account+"/token", "application/json", "{}")
		p.env = append(p.env, "KUBECONFIG="+s.kubeconfig(testbed.Dig[string](t, token, "status", "token")))
	}
	folders := map[string]string{}
	for _, volume := range spec.Volumes {
		folders[volume.Name] = t.TempDir()
		if name := volume.ConfigMap.Name; name != "" {
			for key, value := range testbed.Dig[object](t, s.get("/api/v1/namespaces/headgate/configmaps/"+name), "data") {
				write(t, filepath.Join(folders[volume.Name], key), value.(string))
			}
		}
		if volume.Secret.SecretName == "" {
			continue
		}
		for key, encoded := range testbed.Dig[object](t, s.get("/api/v1/namespaces/headgate/secrets/"+volume.Secret.SecretName), "data") {
			value, err := base64.StdEncoding.DecodeString(encoded.(string))
			testbed.Must(t, err)
			write(t, filepath.Join(folders[volume.Name], key), string(value))
		}
	}
	for _, mount := range p.main.VolumeMounts {
		replacements = append(replacements, mount.MountPath+"/", folders[mount.Name]+"/")
	}
	for _, port := range p.main.Ports {
		p.ports[port.ContainerPort] = testbed.Loopback(testbed.FreePorts(t, 1))
		replacements = append(replacements, fmt.Sprint("0.0.0.0:", port.ContainerPort), p.ports[port.ContainerPort])
	}
	p.localize = strings.NewReplacer(replacements...)
	for _, c := range spec.InitContainers {
		testbed.Output(t, p.argv(c)...)
	}
	return p
}

func (p *pod) argv(c container) []string {
	argv := slices.Concat(c.Command, c.Args)
	if len(c.Command) == 0 {
		argv = append([]string{"headgate"}, argv...) // the image's entrypoint
	}
	for i := range argv {
		argv[i] = p.localize.Replace(argv[i])
	}
	return slices.Concat(p.env, argv)
}

func (p *pod) start() *pod {
	p.Process = testbed.Start(p.t, p.name, p.argv(p.main)...)
	return p
}

func (p *pod) ask(probe probe) error {
	for _, port := range p.main.Ports {
		if port.Name != probe.HTTPGet.Port {
			continue
		}
		response, err := (&http.Client{Timeout: 5 * time.Second}).Get("http://" + p.ports[port.ContainerPort] + probe.HTTPGet.Path)
		if err != nil {
			return err
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s of %s answers %s", probe.HTTPGet.Path, p.name, response.Status)
		}
		return nil
	}
	return fmt.Errorf("%s has no port %q", p.name, probe.HTTPGet.Port)
}

func (p *pod) await(probes ...probe) {
	p.t.Helper()
	for _, probe := range probes {
		testbed.Eventually(p.t, func() error { return p.ask(probe) })
	}
}

func (p *pod) awaitReady() {
	p.t.Helper()
	p.AwaitLog("headgate: the (control plane is ready|gateway has started)")
	p.await(p.main.StartupProbe, p.main.ReadinessProbe, p.main.LivenessProbe)
}
