//go:build e2e

package dist_test

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

const gatewayUnit, controlPlaneUnit = "headgate.service", "headgate-control-plane.service"

func (h *host) unit(name string) string { return read(h.t, h.installed("lib/systemd/system/"+name)) }

// values lists every word that a unit gives a key.
func values(unit, key string) (words []string) {
	for _, line := range regexp.MustCompile(`(?m)^`+key+`=(.*)$`).FindAllStringSubmatch(unit, -1) {
		words = append(words, strings.Fields(line[1])...)
	}
	return words
}

// wantValidUnits has systemd-analyze verify the units, with ExecStart pointed at the installed programs.
func (h *host) wantValidUnits() {
	for _, name := range []string{gatewayUnit, controlPlaneUnit} {
		path := filepath.Join(h.t.TempDir(), name)
		testbed.Output(h.t, "cp", h.installed("lib/systemd/system/"+name), path)
		testbed.Output(h.t, "sed", "-i", "s|^ExecStart=|&"+h.root+"|", path)
		if output, err := testbed.Command("systemd-analyze", "verify", "--recursive-errors=no", path).CombinedOutput(); err != nil || strings.Contains(string(output), name) {
			h.t.Errorf("systemd-analyze verify: %v\n%s", err, output)
		}
		// The threshold is an exposure of 2.0 in 10. A unit with no hardening has 9.6.
		report := strings.Split(strings.TrimSpace(testbed.Output(h.t, "systemd-analyze", "security", "--offline=true", "--threshold=20", path)), "\n")
		h.t.Log(report[len(report)-1])
	}
	example := read(h.t, h.root+"/etc/headgate/headgate.yaml")
	for key, parent := range map[string]string{"RuntimeDirectory": "/run/", "LogsDirectory": "/var/log/"} {
		if folder := parent + values(h.unit(gatewayUnit), key)[0] + "/"; !strings.Contains(example, folder) {
			h.t.Errorf("the example does not use %s", folder)
		}
	}
}

// traced is a program under strace. Tests have no systemd to run a unit, so they compare what the program does with what the unit allows.
type traced struct {
	*testbed.Process
	file string
}

func (h *host) trace(argv ...string) traced {
	file := filepath.Join(h.t.TempDir(), "trace")
	// With --daemonize, the program keeps the started process's ID, so the test can send it signals.
	argv = append([]string{"strace", "--daemonize", "--follow-forks", "--quiet=all", "--string-limit=0", "--output=" + file}, h.asUser(argv...)...)
	return traced{testbed.Start(h.t, "a traced program", argv...), file}
}

func (p traced) reload(t *testing.T) {
	testbed.Must(t, syscall.Kill(p.PID(), syscall.SIGHUP))
	p.AwaitLog("reloaded the configuration")
}

func (h *host) browse(address string) {
	t := h.t
	link := strings.TrimSpace(testbed.Output(t, h.asUser("headgate", "console", "--admin", address)...))
	jar, err := cookiejar.New(nil)
	testbed.Must(t, err)
	for _, url := range []string{link, "http://" + address + "/metrics"} {
		response, err := (&http.Client{Jar: jar}).Get(url)
		testbed.Must(t, err)
		_ = response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s answers %s", url, response.Status)
		}
	}
}

func (h *host) wantUnitsToPermitTheirPrograms() {
	t := h.t
	s := h.configure()
	alone := h.trace("headgate", "run", "-c", s.file, "--workers", "1", "--drain-timeout", "1s")
	alone.AwaitLog("is ready")
	s.roundTrip(t)
	h.browse(s.admin)
	alone.reload(t)
	alone.Stop()
	h.wantPermitted(gatewayUnit, alone)

	testbed.Output(t, h.asUser("headgate", "certs", "--control-plane")...)
	testbed.Output(t, h.asUser("headgate", "certs", "--gateway", "external")...)
	port := testbed.FreePorts(t, 2)
	plane := h.trace("headgate", "serve", "-c", s.file, "--bind", testbed.Loopback(port), "--admin-bind", testbed.Loopback(port+1))
	plane.AwaitLog("is ready")
	testbed.Output(t, h.asUser("/bin/sh", "-c",
		fmt.Sprintf("headgate bootstrap --cert fleet/gateway-external.pem --control-plane localhost:%d --admin-bind %s >envoy.yaml", port, s.admin))...)
	joined := h.trace("headgate", "run", "--bootstrap", "envoy.yaml", "--workers", "1", "--drain-timeout", "1s")
	joined.AwaitLog("reached the cluster")
	s.roundTrip(t)
	h.browse(testbed.Loopback(port + 1))
	plane.reload(t)
	joined.Stop()
	plane.Stop()
	h.wantPermitted(gatewayUnit, joined)
	h.wantPermitted(controlPlaneUnit, plane)
}

var (
	systemCall    = regexp.MustCompile(`(?m)^\d+ +(\w+)\(`)
	addressFamily = regexp.MustCompile(`socket(?:pair)?\((AF_\w+)`)
	written       = regexp.MustCompile(`openat\(AT_FDCWD, "(/[^"]*)", O_(?:WRONLY|RDWR)|mkdirat\(AT_FDCWD, "(/[^"]*)"`)
	writableCode  = regexp.MustCompile(`mmap\(.*PROT_WRITE\|PROT_EXEC|mprotect\(.*PROT_EXEC`)
	restricted    = regexp.MustCompile(`CLONE_NEW\w+|SCHED_(?:FIFO|RR)|personality\(`)
)

func (h *host) wantPermitted(name string, p traced) {
	t := h.t
	unit := h.unit(name)
	_, trace, found := strings.Cut(read(t, p.file), fmt.Sprintf("execve(%q", h.installed("bin/headgate")))
	if !found || !strings.Contains(trace, "epoll_pwait(") {
		t.Fatalf("%s holds no run of headgate", p.file)
	}
	allowed := systemCalls(t, unit)
	refused := map[string]bool{}
	for _, call := range systemCall.FindAllStringSubmatch(trace, -1) {
		refused[call[1]] = !allowed[call[1]]
	}
	for _, family := range addressFamily.FindAllStringSubmatch(trace, -1) {
		refused[family[1]] = !slices.Contains(values(unit, "RestrictAddressFamilies"), family[1])
	}
	for _, path := range written.FindAllStringSubmatch(trace, -1) {
		// The working folder stands for the unit's own two. Its /tmp is private.
		refused[path[0]] = !slices.ContainsFunc([]string{h.work, "/tmp/headgate-", "/dev/null", "/proc/self/"}, func(open string) bool { return strings.HasPrefix(path[1]+path[2], open) })
	}
	for _, call := range append(writableCode.FindAllString(trace, -1), restricted.FindAllString(trace, -1)...) {
		refused[call] = true
	}
	for what, is := range refused {
		if is {
			t.Errorf("%s does not permit %s", name, what)
		}
	}
}

// systemCalls works out a unit's filter, with systemd's own lists of the groups.
func systemCalls(t *testing.T, unit string) map[string]bool {
	groups := map[string][]string{}
	allowed := map[string]bool{}
	for block := range strings.SplitSeq(testbed.Output(t, "systemd-analyze", "syscall-filter"), "\n\n") {
		if words := strings.Fields(regexp.MustCompile(`#.*`).ReplaceAllString(block, "")); len(words) > 0 {
			groups[words[0]] = words[1:]
		}
	}
	var set func(name string, to bool)
	set = func(name string, to bool) {
		allowed[name] = to
		for _, member := range groups[name] {
			set(member, to)
		}
	}
	for _, word := range values(unit, "SystemCallFilter") {
		name, denied := strings.CutPrefix(word, "~")
		set(name, !denied)
	}
	return allowed
}
