//go:build e2e

package kube

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// manual is a folder in which docs/guides/kubernetes.md is followed, as the cluster's administrator.
type manual struct {
	t   *testing.T
	dir string
	env []string
	// The page's blocks of commands.
	install, apply, lowerQuota string
}

// openManual saves the page's files, with these replacements in pairs of old and new.
func openManual(t *testing.T, s *server, replacements ...string) *manual {
	m := &manual{t: t, dir: t.TempDir()}
	page := read(t, "../../docs/guides/kubernetes.md")
	for _, block := range regexp.MustCompile("(?ms)^```yaml\n# ([\\w.-]+)(.*?)^```$").FindAllStringSubmatch(page, -1) {
		write(t, filepath.Join(m.dir, block[1]), "#"+strings.NewReplacer(replacements...).Replace(block[2]))
	}
	commands := regexp.MustCompile("(?ms)^```sh\n(.*?)^```$").FindAllStringSubmatch(page, -1)
	if len(commands) != 3 {
		t.Fatalf("the page has %d blocks of commands, and the tests run 3", len(commands))
	}
	m.install, m.apply, m.lowerQuota = commands[0][1], commands[1][1], commands[2][1]
	testbed.Must(t, os.Symlink(testbed.Built(t, "deploy", "generate"), filepath.Join(m.dir, "deploy")))
	path := os.Getenv("PATH")
	for _, program := range []string{testbed.CLI(t), program(t, "kubernetes-client", "kubectl"), program(t, "kubernetes-helm", "helm")} {
		path = filepath.Dir(program) + ":" + path
	}
	m.env = []string{"PATH=" + path, "HOME=" + t.TempDir(), "KUBECONFIG=" + s.kubeconfig(s.token), "BILLING_PASSWORD=" + testbed.Password("billing")}
	return m
}

func (m *manual) try(script string) (string, error) {
	cmd := testbed.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = m.dir, m.env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (m *manual) run(script string) string {
	m.t.Helper()
	output, err := m.try(script)
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

func (m *manual) wantFailure(script, says string) {
	m.t.Helper()
	if output, err := m.try(script); err == nil || !strings.Contains(output, says) {
		m.t.Errorf("%s should fail with %q, and gives %v: %s", script, says, err, output)
	}
}
