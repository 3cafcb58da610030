package gateway

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

func get(t *testing.T, address, path string) (status int, text string) {
	t.Helper()
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + address + path)
	testbed.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testbed.Must(t, err)
	return response.StatusCode, string(body)
}

func kickNobody(t *testing.T, client *admin.Client, reason string) error {
	_, err := client.Kick(t.Context(), &api.KickRequest{Selector: &api.ClientSelector{Username: "nobody"}, Reason: reason})
	return err
}

func TestAdminAndAuditFollowALivePolicy(t *testing.T) {
	first, firstFolder := specWithOperations(t)
	second, secondFolder := specWithOperations(t)
	first.Live, second.Live = true, true
	t.Setenv("ADMIN_TOKEN", "correct-horse")
	second.Admin.Token = &api.Secret{Source: &api.Secret_Env{Env: "ADMIN_TOKEN"}}
	g := start(t)
	mustLoad(t, g, first)
	testbed.Must(t, kickNobody(t, admin.OverSocket(first.GetAdmin().GetSocket()), "before"))
	mustLoad(t, g, second)
	testbed.Must(t, kickNobody(t, admin.OverSocket(second.GetAdmin().GetSocket()), "after"))
	testbed.Must(t, kickNobody(t, admin.OverTCP(second.GetAdmin().GetBind(), "correct-horse"), "after"))
	testbed.WantError(t, kickNobody(t, admin.OverSocket(first.GetAdmin().GetSocket()), ""), "no gateway answers")
	testbed.WantError(t, kickNobody(t, admin.OverTCP(first.GetAdmin().GetBind(), ""), ""), "no gateway answers")
	mustLoad(t, g, edited(second, func(p *api.Policy) { p.Admin.Token = nil }))
	testbed.WantError(t, kickNobody(t, admin.OverTCP(second.GetAdmin().GetBind(), "correct-horse"), ""), "there is no admin.token")
	g.Close()
	for folder, reason := range map[string]string{firstFolder: "before", secondFolder: "after"} {
		text, err := os.ReadFile(filepath.Join(folder, "audit"))
		if err != nil || !strings.Contains(string(text), reason) || strings.Contains(string(text), "before") == strings.Contains(string(text), "after") {
			t.Errorf("the log of %s: %s, %v", reason, text, err)
		}
	}
}

func TestALivePolicyWhoseAddressIsTakenIsEnforcedAndMovesNothing(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer taken.Close()
	first, _ := specWithOperations(t)
	second, _ := specWithOperations(t)
	second.Live, second.Admin.Bind = true, new(taken.Addr().String())
	g := start(t)
	mustLoad(t, g, first)
	log := g.audit.Load()
	if l := mustLoad(t, g, second); l.spec != second {
		t.Error("the policy is not in force")
	}
	testbed.WantError(t, g.operations.settingsErr, "admin.bind")
	testbed.Must(t, kickNobody(t, admin.OverSocket(first.GetAdmin().GetSocket()), ""))
	testbed.WantError(t, kickNobody(t, admin.OverSocket(second.GetAdmin().GetSocket()), ""), "no gateway answers")
	if status, _ := get(t, first.GetAdmin().GetBind(), "/healthz"); status != http.StatusOK || g.audit.Load() != log {
		t.Errorf("health is %d, and the audit log is the same: %v", status, g.audit.Load() == log)
	}
}

func TestTheOldAdminAddressIsRestoredWhenTheNewOneCannotBeBound(t *testing.T) {
	first, _ := specWithOperations(t)
	first.Live = true
	elsewhere := strings.Replace(first.GetAdmin().GetBind(), "127.0.0.1", "127.0.0.2", 1)
	taken, err := net.Listen("tcp", elsewhere)
	testbed.Must(t, err)
	defer taken.Close()
	g := start(t)
	mustLoad(t, g, first)
	mustLoad(t, g, edited(first, func(p *api.Policy) { p.Admin.Bind = &elsewhere }))
	testbed.WantError(t, g.operations.settingsErr, "admin.bind")
	if status, _ := get(t, first.GetAdmin().GetBind(), "/healthz"); status != http.StatusOK {
		t.Errorf("health is %d", status)
	}
}

func TestTheDefaultSocketIsWhereTheCurrentPolicySays(t *testing.T) {
	g, spec := start(t), liveSpec(testbed.StartFake(t, 1))
	for range 2 {
		spec = edited(spec, func(p *api.Policy) { p.GetPorts().First = uint32(testbed.FreePorts(t, 1)) })
		mustLoad(t, g, spec)
		path, err := admin.FindSocket([]*api.Policy{spec})
		testbed.Must(t, err)
		testbed.Must(t, kickNobody(t, admin.OverSocket(path), ""))
	}
}
