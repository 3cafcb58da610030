package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
)

const (
	brokers  = 3
	source   = "internal.orders.v3"
	password = "open-sesame"
)

// shell is a user's folder with the examples in it, headgate and Envoy on the PATH, and the minimal example's cluster.
type shell struct {
	t       *testing.T
	dir     string
	env     []string
	cluster *testbed.Fake
	// localize swaps the examples' addresses for those of this test.
	localize func(string) string
}

func newShell(t *testing.T) *shell {
	s := &shell{t: t, dir: t.TempDir(), cluster: testbed.StartFake(t, brokers, kfake.SeedTopics(brokers, source))}
	const firstPort, ports = 9192, 5
	free := testbed.FreePorts(t, ports)
	swaps := []string{"127.0.0.1:9092", s.cluster.ListenAddrs()[0]}
	for i := range ports {
		swaps = append(swaps, strconv.Itoa(firstPort+i), strconv.Itoa(free+i))
	}
	s.localize = strings.NewReplacer(swaps...).Replace
	s.write("examples/minimal.yaml", s.localize(repositoryFile(t, "examples/minimal.yaml")))
	s.write("examples/full.yaml", repositoryFile(t, "examples/full.yaml"))
	testbed.Must(t, os.CopyFS(filepath.Join(s.dir, "examples/schemas"), os.DirFS("../../examples/schemas")))

	bin := filepath.Join(s.dir, "bin")
	testbed.Must(t, os.Mkdir(bin, 0o700))
	for name, path := range map[string]string{"headgate": testbed.CLI(t), "envoy": testbed.Envoy(t), "libheadgate.so": testbed.Module(t)} {
		testbed.Must(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	s.env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "ACME_PASSWORD=" + password}
	return s
}

func repositoryFile(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join("../..", path))
	testbed.Must(t, err)
	return string(text)
}

func (s *shell) write(name, content string) {
	path := filepath.Join(s.dir, name)
	testbed.Must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Must(s.t, os.WriteFile(path, []byte(content), 0o600))
}

func (s *shell) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	testbed.Must(s.t, err)
	return string(text)
}

// provideSecrets makes every file and variable that the full example names.
func (s *shell) provideSecrets() {
	for name, hosts := range map[string]string{"public": "*.kafka.example.com *.a.kafka.example.com *.b.kafka.example.com *.c.kafka.example.com", "broker": "kafka-1.internal"} {
		_, err := certs.Folder(filepath.Join(s.dir, "examples/tls")).Issue(name, strings.Fields(hosts), false)
		testbed.Must(s.t, err)
	}
	s.write("examples/tls/kafka-ca.pem", s.read("examples/tls/ca.pem"))
	s.write("examples/tls/partners-ca.pem", s.read("examples/tls/ca.pem"))
	s.write("examples/secrets/acme", password)
	s.write("examples/secrets/admin-token", password)
	s.write("examples/secrets/acme-old", password)
	s.env = append(s.env, "KAFKA_PASSWORD="+password, "VALKEY_PASSWORD="+password, "TEAM_A_PASSWORD="+password)
	s.env = append(s.env, "SCHEMA_REGISTRY_API_KEY=gateway", "SCHEMA_REGISTRY_API_SECRET="+password, "REDACTION_KEY="+password+password)
}

// job is a command line that has been started.
type job struct {
	t      *testing.T
	cmd    *exec.Cmd
	output string // the file that takes standard output and standard error
	ended  chan struct{}
}

func (s *shell) start(line string) *job {
	output, err := os.Create(filepath.Join(s.t.TempDir(), "output"))
	testbed.Must(s.t, err)
	defer output.Close()
	j := &job{t: s.t, cmd: testbed.Command("sh", "-c", line), output: output.Name(), ended: make(chan struct{})}
	j.cmd.Dir, j.cmd.Env, j.cmd.Stdout, j.cmd.Stderr = s.dir, s.env, output, output
	testbed.Must(s.t, j.cmd.Start())
	go func() {
		_ = j.cmd.Wait() // ProcessState says how it ended.
		close(j.ended)
	}()
	s.t.Cleanup(func() {
		if j.running() {
			_ = syscall.Kill(-j.cmd.Process.Pid, syscall.SIGKILL)
			<-j.ended
		}
	})
	return j
}

// run waits for a command line, which must end with that exit code and have printed each text.
func (s *shell) run(line string, code int, texts ...string) string {
	s.t.Helper()
	return s.start(line).wait(code, texts...)
}

func (j *job) running() bool {
	select {
	case <-j.ended:
		return false
	default:
		return true
	}
}

func (j *job) printed() string {
	text, err := os.ReadFile(j.output)
	testbed.Must(j.t, err)
	return string(text)
}

func (j *job) signal(signal syscall.Signal) {
	testbed.Must(j.t, j.cmd.Process.Signal(signal))
}

func (j *job) wait(code int, texts ...string) string {
	j.t.Helper()
	select {
	case <-j.ended:
	case <-time.After(testbed.Timeout):
		j.t.Fatalf("%s has not ended:\n%s", j.cmd, j.printed())
	}
	printed := j.printed()
	if got := j.cmd.ProcessState.ExitCode(); got != code {
		j.t.Fatalf("%s: exit code %d, want %d:\n%s", j.cmd, got, code, printed)
	}
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			j.t.Errorf("%s does not print %q:\n%s", j.cmd, text, printed)
		}
	}
	return printed
}

// await waits, while the job runs, until its output matches the regular expression, and returns the submatches.
func (j *job) await(pattern string) (match []string) {
	j.t.Helper()
	expression := regexp.MustCompile(pattern)
	testbed.Eventually(j.t, func() error {
		if !j.running() {
			j.t.Fatalf("%s has ended:\n%s", j.cmd, j.printed())
		}
		match = expression.FindStringSubmatch(j.printed())
		if match == nil {
			return fmt.Errorf("%s does not print %s:\n%s", j.cmd, pattern, j.printed())
		}
		return nil
	})
	return match
}

// roundTrip produces and consumes through the minimal example's listener.
func (s *shell) roundTrip(username, password string, options ...kgo.Opt) {
	s.t.Helper()
	sasl := testbed.Credential{Mechanism: testbed.ScramSHA512, Username: username, Password: password}.Option()
	testbed.RoundTrip(s.t, testbed.NewClient(s.t, s.localize("127.0.0.1:9192"), append(options, sasl)...), "orders", brokers)
}

// edit replaces text in the minimal example.
func (s *shell) edit(old, with string) {
	s.t.Helper()
	text := s.read("examples/minimal.yaml")
	if !strings.Contains(text, old) {
		s.t.Fatalf("there is no %q to edit", old)
	}
	s.write("examples/minimal.yaml", strings.Replace(text, old, with, 1))
}
