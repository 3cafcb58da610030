//go:build e2e

package console_test

import (
	"log/slog"
	"testing"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/controlplane/console"
	"github.com/headgate/headgate/internal/testbed"
)

func TestTheLinkFileInTheLogOpensTheConsole(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	listener, err := admin.ListenTCP("127.0.0.1:0")
	testbed.Must(t, err)
	server := &admin.Server{
		Console: console.New(&pageCounter{}).Page, Token: func() string { return "" }, Record: func(admin.Command) {}, Log: slog.New(slog.DiscardHandler),
	}
	t.Cleanup(server.Serve(listener))
	address := listener.Addr().String()

	b.open(admin.Link(address, ""))
	b.await("body", "headgate console")
	b.open("file://" + admin.LinkFile(address))
	b.navigating(func() {}) // the page redirects by itself
	if b.text("main") == "" {
		t.Errorf("the browser shows: %s", b.text("body"))
	}
	if at, cookies := b.eval("location.href"), b.eval("document.cookie"); at != admin.Link(address, "") || cookies != "" {
		t.Errorf("the browser is at %v, and a script can read the cookies %q", at, cookies)
	}
}
