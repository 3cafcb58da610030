//go:build e2e

package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/console"
	"github.com/headgate/headgate/internal/testbed"
)

// beyondLoopback listens on loopback, but reports a wildcard address so that the server takes it for a public one.
type beyondLoopback struct{ net.Listener }

func (beyondLoopback) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

// pageCounter is a fake control plane with one gateway, whose name counts the pages that have been rendered.
type pageCounter struct{ pages atomic.Int32 }

func (*pageCounter) Config() *config.Config { return nil }

func (*pageCounter) Activity(context.Context, *api.ActivityRequest) []console.Report { return nil }

func (c *pageCounter) Status(context.Context) *api.StatusResponse {
	return &api.StatusResponse{ControlPlane: &api.ControlPlaneStatus{}, Gateways: []*api.GatewayStatus{{Id: fmt.Sprint("page-", c.pages.Add(1))}}}
}

func serve(t *testing.T, token string, wrap func(net.Listener) net.Listener) (address string, source *pageCounter) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	source = &pageCounter{}
	consoleServer := &admin.Server{
		Console: console.New(source).Page, Token: func() string { return token }, Record: func(admin.Command) {}, Log: slog.New(slog.DiscardHandler),
	}
	t.Cleanup(consoleServer.Serve(wrap(listener)))
	return listener.Addr().String(), source
}

func TestABrowserNeedsTheRightHostAndToken(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)

	local, source := serve(t, "", func(l net.Listener) net.Listener { return l })
	b.open("http://" + strings.Replace(local, "127.0.0.1", reboundHost, 1) + "/")
	b.await("body", "headgate console")
	if source.pages.Load() > 0 {
		t.Error("a page was drawn under another host's name")
	}

	remote, source := serve(t, "open-sesame", func(l net.Listener) net.Listener { return beyondLoopback{l} })
	b.open("http://operator:guess@" + remote + "/")
	if source.pages.Load() > 0 {
		t.Error("a page was drawn for a wrong password")
	}
	b.open("http://operator:open-sesame@" + remote + "/")
	b.awaitRefresh("page-")
	b.open("http://" + remote + "/gateways")
	b.await("table", "page-")

	ran := b.eval(`document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})); window.ran`)
	fetched := b.eval(fmt.Sprintf(`fetch("http://%s/healthz", {mode: "no-cors"}).then(() => true, () => false)`, local))
	if ran != nil || fetched != false {
		t.Errorf("the content security policy let a new script run (%v), or the page reach another origin (%v)", ran, fetched)
	}
}
