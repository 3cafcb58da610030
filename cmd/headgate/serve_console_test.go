package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/internal/testbed"
)

func browse(t *testing.T, address, path, password string) (status int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+path, nil)
	testbed.Must(t, err)
	if password != "" {
		request.SetBasicAuth("operator", password)
	}
	response, err := http.DefaultClient.Do(request)
	testbed.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testbed.Must(t, err)
	return response.StatusCode, string(text)
}

func awaitPage(t *testing.T, address, path, phrase string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		_, token := admin.FindToken(t.Context(), address)
		if _, body := browse(t, address, path, token); !strings.Contains(body, phrase) {
			return fmt.Errorf("%s lacks %q:\n%s", path, phrase, testbed.Tail(body))
		}
		return nil
	})
}

func TestServeFollowsItsConsolesPasswordAndShowsARefusedFile(t *testing.T) {
	s := newFleetShell(t)
	s.run("headgate certs --control-plane", exitOK)
	address := testbed.Loopback(testbed.FreePorts(t, 1))
	serve := func(port string) string {
		return s.localize(serveMinimal+port) + " --admin-token-file token --admin-bind "
	}
	s.run(serve("9645")+"localhost", exitFailed, "an IP address and port")
	j := s.start(serve("9645") + address)
	j.await("(?s)--admin-token-file.*no such file.*is ready")
	s.run(serve("9646")+address, exitFailed, "choose another address with --admin-bind")

	opens := func(password string, want bool) {
		t.Helper()
		if status, body := browse(t, address, "/", password); status == http.StatusOK != want {
			t.Errorf("with %q, got %d: %s", password, status, testbed.Tail(body))
		}
	}
	opens("", false)
	s.write("token", "\ufefffirst\r\n")
	opens("first", true)
	s.write("token", "second\n")
	opens("first", false)
	opens("second", true)
	j.await("refused the console")
	s.run("rm token", exitOK)
	opens("second", false)
	opens("", false)
	s.write("token", "third\n")

	awaitPage(t, address, "/readyz", "ok")
	s.edit("cluster: main", "cluster: other")
	awaitPage(t, address, "/metrics", "headgate_config_refused 1")
	awaitPage(t, "operator:third@"+address, "/", "is not in force")
}

func TestRunsConsoleAndMetricsKnowWhatOnlyTheFileSays(t *testing.T) {
	s := newShell(t)
	address := testbed.Loopback(testbed.FreePorts(t, 1))
	s.edit("    listeners:", "    admin: {bind: "+address+"}\n    listeners:")
	s.start("exec headgate run -c examples/minimal.yaml --workers 1").await("is ready")
	s.edit("consume: [orders]", "consume: [odrers]")
	awaitPage(t, address, "/why?q=acme", "Held back by an error")
	awaitPage(t, address, "/metrics", "headgate_held_back_subscriptions 1")
	s.edit("consume: [odrers]", "suspended: true")
	awaitPage(t, address, "/why?q=acme", "acme cannot connect")
	awaitPage(t, address, "/metrics", "headgate_config_refused 0")
	awaitPage(t, address, "/metrics", "headgate_cut_off 0")
	s.edit("cluster: main", "cluster: other")
	awaitPage(t, address, "/metrics", "headgate_config_refused 1")
}
