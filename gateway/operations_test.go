package gateway

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// specWithOperations returns a policy that asks for everything, with its files in folder.
func specWithOperations(t *testing.T) (spec *api.Policy, folder string) {
	spec, folder = listenerSpec("g/a", testbed.StartFake(t, 1)), t.TempDir()
	spec.Admin = &api.Admin{Bind: new(testbed.Loopback(testbed.FreePorts(t, 1))), Socket: new(filepath.Join(folder, "s"))}
	spec.Audit = &api.Audit{File: new(filepath.Join(folder, "audit"))}
	return spec, folder
}

func connect(g *Gateway, subscription, username, address string) (conn *admission.Connection, woken chan struct{}) {
	woken = make(chan struct{}, 8)
	conn = &admission.Connection{Username: username, Client: netip.MustParseAddrPort(address), Since: time.Now(), Wake: func() { woken <- struct{}{} }}
	g.limits.Account(subscription).Admit(conn, &policy.Security{PerSubscription: 9, PerAddress: 9})
	return conn, woken
}

func TestAnAdminOrAuditSettingThatFailsStopsTheStart(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer taken.Close()
	good, folder := specWithOperations(t)
	g, absent := start(t), filepath.Join(folder, "absent", "file")
	for says, change := range map[string]*api.Policy{
		"address already in use":    {Admin: &api.Admin{Bind: new(taken.Addr().String())}},
		"not an IP address":         {Admin: &api.Admin{Bind: new(":9644")}},
		"admin.socket: listen unix": {Admin: &api.Admin{Socket: &absent}},
		"admin.token: open":         {Admin: &api.Admin{Token: &api.Secret{Source: &api.Secret_File{File: absent}}}},
		"audit.file: open":          {Audit: &api.Audit{File: &absent}},
		"audit needs a file":        {Audit: &api.Audit{File: new("")}},
	} {
		spec := proto.CloneOf(good)
		proto.Merge(spec, change)
		_, err := g.Load(spec)
		testbed.WantError(t, err, says)
	}
	mustLoad(t, g, good) // so none of those kept the address or the socket
}

func TestASecondGatewayStartsThoughTheDefaultsAreTaken(t *testing.T) {
	first, second, spec := start(t), start(t), listenerSpec("g/a", testbed.StartFake(t, 1))
	spec.GetPorts().First, second.defaultBind = uint32(testbed.FreePorts(t, 1)), first.defaultBind
	mustLoad(t, first, spec)
	mustLoad(t, second, spec)
	second.Close()
	connect(first, "acme", "acme", "10.0.0.1:1")
	for _, client := range []*admin.Client{admin.OverTCP(admin.FindToken(t.Context(), first.defaultBind)), admin.OverSocket(admin.DefaultSocket(spec))} {
		if response, err := client.Clients(t.Context(), &api.ClientsRequest{}); len(response.GetClients()) != 1 {
			t.Errorf("got %v, %v", response, err)
		}
	}
}

func TestCheckStartsNothing(t *testing.T) {
	spec, folder := specWithOperations(t)
	testbed.Must(t, Check(spec))
	if made, err := os.ReadDir(folder); err != nil || len(made) > 0 {
		t.Errorf("made %v, %v", made, err)
	}
	spec.Admin.Bind = new("nowhere")
	testbed.WantError(t, Check(spec), "admin.bind")
}

func TestAGatewaysPoliciesMustAgree(t *testing.T) {
	spec, _ := specWithOperations(t)
	g, other := start(t), proto.CloneOf(spec)
	mustLoad(t, g, spec)
	other.Listener, other.Audit = "g/b", nil
	_, err := g.Load(other)
	testbed.WantError(t, err, "one of each")
}

func TestTheSocketIsThereWhileAPolicyIs(t *testing.T) {
	spec, _ := specWithOperations(t)
	g := start(t)
	for range 2 {
		l := mustLoad(t, g, spec)
		_, err := admin.OverSocket(spec.GetAdmin().GetSocket()).Clients(t.Context(), &api.ClientsRequest{})
		testbed.Must(t, err)
		g.Release(l)
		if _, err := os.Stat(spec.GetAdmin().GetSocket()); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("after the last release: %v", err)
		}
	}
}

func wantTokenFiles(t *testing.T, address string, want bool) {
	t.Helper()
	for _, path := range []string{admin.TokenFile(address), admin.LinkFile(address)} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s should exist: %t; got %v", path, want, err)
		}
	}
}

func TestTheGeneratedTokensFilesAreThereWhileAPolicyIs(t *testing.T) {
	spec, _ := specWithOperations(t)
	g, address := start(t), spec.GetAdmin().GetBind()
	for range 2 {
		l := mustLoad(t, g, spec)
		wantTokenFiles(t, address, true)
		_, err := admin.OverTCP(admin.FindToken(t.Context(), address)).Clients(t.Context(), &api.ClientsRequest{})
		testbed.Must(t, err)
		g.Release(l)
		wantTokenFiles(t, address, false)
	}
}

func TestAJoinedGatewayKeepsTheGeneratedTokensFilesUntilItLeaves(t *testing.T) {
	spec, folder := specWithOperations(t)
	g, address := start(t), spec.GetAdmin().GetBind()
	leave, err := g.Join(&api.Join{Standalone: true, ControlPlanes: []string{"unix:" + folder + "/absent"}}, os.Getenv)
	testbed.Must(t, err)
	g.Release(mustLoad(t, g, spec))
	wantTokenFiles(t, address, true)
	leave()
	wantTokenFiles(t, address, false)
}

func TestReadinessNeedsAPolicyAndEveryCluster(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	testbed.WantError(t, g.Ready(), "no policy")
	mustLoad(t, g, listenerSpec("g/a", fake))
	testbed.Eventually(t, g.Ready)
	cut := listenerSpec("g/b", fake)
	cut.Cluster.Bootstrap = []string{testbed.Loopback(testbed.FreePorts(t, 1))}
	mustLoad(t, g, cut)
	testbed.WantError(t, g.Ready(), "listener g/b has not reached")
}

func TestADrainWakesEveryConnectionAndEndsWithTheLast(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	before := mustLoad(t, g, listenerSpec("g/a", fake))
	conn, woken := connect(g, "acme", "acme", "10.0.0.1:1")
	g.SetCapacity(16)
	if !g.limits.Slots.Take(clientip.Address{}, conn.Wake).Authenticate(g.limits.Account("acme").ConnectionSet, 9) {
		t.Fatal("the connection got no slot")
	}
	g.Drain()
	testbed.WantError(t, g.Ready(), "draining")
	if after := mustLoad(t, g, listenerSpec("g/b", fake)); !before.Accept().Draining() || !after.Accept().Draining() || len(woken) != 1 {
		t.Errorf("draining: %v and %v, with %d wakes", before.Accept().Draining(), after.Accept().Draining(), len(woken))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*drainPollInterval)
	defer cancel()
	testbed.WantError(t, g.AwaitDrained(ctx), "deadline")
	conn.Release(time.Now())
	testbed.Must(t, g.AwaitDrained(testbed.Context(t)))
}

func TestAKickTakesOnlyThoseThatMatchEveryField(t *testing.T) {
	g := start(t)
	chosen, _ := connect(g, "acme", "one", "10.0.0.1:1")
	connect(g, "acme", "two", "10.0.0.1:2")
	connect(g, "acme", "one", "10.0.1.1:1")
	connect(g, "other", "one", "10.0.0.1:3")
	s := service{g, "here"}
	_, err := s.Kick(t.Context(), &api.KickRequest{})
	testbed.WantError(t, err, "say which clients")
	response, err := s.Kick(t.Context(), &api.KickRequest{Selector: &api.ClientSelector{Subscription: "acme", Username: "one", Address: "10.0.0.0/24"}})
	if rows := response.GetClients(); len(rows) != 1 || rows[0].GetGateway() != "here" || rows[0].GetAddress() != "10.0.0.1:1" {
		t.Errorf("got %v, %v", response, err)
	}
	for _, conn := range g.connections() {
		if conn.Kicked() != (conn == chosen) {
			t.Errorf("%s at %s: kicked is %v", conn.Username, conn.Client, conn.Kicked())
		}
	}
}
