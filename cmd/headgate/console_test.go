package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

// wantPrivateConsole checks a server that has no admin token, and the link that each way of finding it prints.
func (s *shell) wantPrivateConsole(server *job, address string, ways ...string) {
	t := s.t
	for path, want := range map[string]int{"/": http.StatusUnauthorized, "/metrics": http.StatusOK, "/healthz": http.StatusOK} {
		if status, body := browse(t, address, path, ""); status != want {
			t.Errorf("with no credential, %s answers %d: %s", path, status, testbed.Tail(body))
		}
	}
	page, err := os.ReadFile(server.await(`open it with file://(\S+),`)[1])
	testbed.Must(t, err)
	hinted := server.await("the link that `headgate console (.+)` prints")[1]
	for _, way := range append(ways, hinted) {
		link := strings.TrimSpace(s.run(s.localize("headgate console "+way), exitOK, "http://"+address+"/?token="))
		if _, token, _ := strings.Cut(link, "="); strings.Contains(server.printed(), token) || !strings.Contains(string(page), link) {
			t.Errorf("the link %s must be in its file, and not in the log:\n%s\n%s", link, page, server.printed())
		}
		jar, err := cookiejar.New(nil)
		testbed.Must(t, err)
		response, err := (&http.Client{Jar: jar}).Get(link)
		testbed.Must(t, err)
		testbed.Must(t, response.Body.Close())
		if response.StatusCode != http.StatusOK || response.Request.URL.String() != "http://"+address+"/" {
			t.Errorf("the link ends with %s at %s", response.Status, response.Request.URL)
		}
	}
}

func TestRunsConsoleAndClientsAreOnlyForItsUserByDefault(t *testing.T) {
	t.Parallel()
	s, address := newShell(t), testbed.Loopback(testbed.FreePorts(t, 1))
	s.edit("    listeners:", "    admin: {bind: "+address+", socket: admin.sock}\n    listeners:")
	gateway := s.start(runMinimal)
	gateway.await("is ready")
	ways := []string{"-c examples/minimal.yaml", "--socket examples/admin.sock", "--admin " + address}
	s.wantPrivateConsole(gateway, address, ways...)
	s.run("HEADGATE_ADMIN_TOKEN=guess headgate clients --admin "+address, exitFailed, "only its own user can read")
	s.run("headgate kick --username acme --admin "+address, exitFailed, "use -c or --socket")
	for _, way := range ways {
		s.run("headgate clients "+way, exitOK, "No connections.")
		s.awaitCommand("headgate status "+way, exitOK, "Group external is at version", " current ")
	}
}

func TestServesConsoleIsOnlyForItsUserAndOperatorsByDefault(t *testing.T) {
	t.Parallel()
	s, address := newFleetShell(t), testbed.Loopback(testbed.FreePorts(t, 1))
	s.run("headgate certs --control-plane && headgate certs --operator alice && headgate certs --gateway external", exitOK)
	controlPlane := s.start(s.localize(serveMinimal+"9645") + " --admin-bind " + address)
	controlPlane.await("is ready")
	s.wantPrivateConsole(controlPlane, address, "--admin "+address, asAlice)
	s.run(s.localize("headgate console --control-plane localhost:9645 --cert fleet/gateway-external.pem"), exitFailed, "headgate certs --operator")
	s.run("headgate status --admin "+address, exitFailed, "a control plane's admin address", "--control-plane")
}

func TestATerminalIsShownTheLinkItself(t *testing.T) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	testbed.Must(t, err)
	defer screen.Close()
	testbed.Must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	testbed.Must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testbed.Must(t, err)
	defer terminal.Close()
	announceConsole(terminal, &api.LinkResponse{Address: "0.0.0.0:9644", Token: "SECRET"})
	line, err := bufio.NewReader(screen).ReadString('\n')
	if err != nil || !strings.Contains(line, "http://127.0.0.1:9644/?token=SECRET") {
		t.Errorf("got %q, %v", line, err)
	}
}
