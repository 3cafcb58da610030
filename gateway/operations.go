package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/audit"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/internal/vitals"
)

// operations is a gateway's admin server and audit log. They follow the last live policy; all others must agree.
// The gateway's mutex guards all but the token.
type operations struct {
	settings *api.Policy // nil before the first policy
	name     string
	server   *admin.Server
	// The socket is there only while a policy is loaded, since releasing the last is all that the module sees of Envoy's end.
	tcp, socket endpoint

	token    atomic.Pointer[string]
	tokenErr error
	// settingsErr says why the settings of the last live policy are not in use.
	settingsErr error
	// pastFailures are those of audit logs that have been closed.
	pastFailures int64
}

// operationsOf returns the part of a policy that belongs to its whole gateway.
func operationsOf(spec *api.Policy) *api.Policy {
	return &api.Policy{Admin: cmp.Or(spec.GetAdmin(), &api.Admin{}), Audit: spec.GetAudit(), Ledger: spec.GetLedger(), Placement: spec.GetPlacement()}
}

// checkOperations opens nothing.
func checkOperations(spec *api.Policy) error {
	if err := checkBind(spec.GetAdmin().GetBind()); err != nil {
		return err
	}
	if path := spec.GetAdmin().GetSocket(); path != "" {
		if err := admin.CheckSocketPath(path); err != nil {
			return fmt.Errorf("admin.socket: %w", err)
		}
	}
	if spec.GetAudit() != nil && spec.GetAudit().GetFile() == "" {
		return errors.New("audit needs a file, as in audit: {file: audit.jsonl}")
	}
	return nil
}

func checkBind(address string) error {
	if _, err := netip.ParseAddrPort(address); err != nil {
		return fmt.Errorf("admin.bind: %q is not an IP address and port; write it as %s", address, api.Default_Admin_Bind)
	}
	return nil
}

func readToken(settings *api.Admin, read secret.Reader) (string, error) {
	if settings.GetToken() == nil {
		return "", nil
	}
	token, err := read(settings.GetToken())
	if err != nil {
		return "", fmt.Errorf("admin.token: %w", err)
	}
	return token, nil
}

// applyOperations starts the admin server and the audit log that spec asks for. After an error nothing has changed.
func (g *Gateway) applyOperations(spec *api.Policy) error {
	o := &g.operations
	wanted := operationsOf(spec)
	if o.settings != nil && !spec.GetLive() && !proto.Equal(wanted, o.settings) {
		return fmt.Errorf("listener %q differs from those before it in admin, audit, ledger or placement; a gateway has one of each", spec.GetListener())
	}
	g.initAdminServer(admin.StandaloneName(groupOf(spec.GetListener())))
	log, socket, err := g.openOperations(spec)
	if err != nil {
		return err
	}
	if socket != nil {
		o.socket.switchTo(o.server, spec.GetAdmin().GetSocket(), socket)
	}
	if g.membership == nil && o.settings != nil && len(g.listeners) == 0 { // undoes prepareForExit
		o.server.SaveTokenFiles()
	}
	o.settings = wanted
	g.reloadToken()
	g.swapAudit(log)
	return nil
}

// openOperations returns the audit log to use, and the admin socket if it is a new one. It also rebinds the TCP address,
// last, because that cannot be undone. After an error it leaves nothing new open.
func (g *Gateway) openOperations(spec *api.Policy) (log *audit.Log, socket net.Listener, err error) {
	o := &g.operations
	log = g.audit.Load()
	if file := spec.GetAudit().GetFile(); file != o.settings.GetAudit().GetFile() {
		log, err = g.openAudit(file)
		if err != nil {
			return nil, nil, err
		}
	}
	closeNewLog := func() {
		if log != nil && log != g.audit.Load() {
			log.Close()
		}
	}
	if path := spec.GetAdmin().GetSocket(); path != "" && !o.socket.serves(path) {
		socket, err = admin.ListenSocket(path)
		if err != nil {
			closeNewLog()
			return nil, nil, fmt.Errorf("admin.socket: %w", err)
		}
	}
	err = g.rebindTCP(spec.GetAdmin())
	if err != nil {
		closeNewLog()
		if socket != nil {
			err = errors.Join(err, socket.Close())
		}
		return nil, nil, err
	}
	return log, socket, nil
}

// initAdminServer names the gateway and creates its admin server, unless that has been done.
func (g *Gateway) initAdminServer(name string) {
	if o := &g.operations; o.server == nil {
		o.token.Store(new(""))
		o.name = name
		o.server = &admin.Server{
			Service: service{g, name}, Inspector: service{g, name}, Process: g, Ready: g.Ready,
			Metrics: g.metrics.Handler(vitals.Configuration(g.controlPlaneStatus), vitals.Expiries(g.expirySummaries)),
			Record:  g.recordCommand, Log: g.log,
			Token: func() string { return *o.token.Load() }, Console: g.consolePage, CheckConsole: g.checkConsole,
		}
	}
}

// reloadToken clears the token while it cannot be read, so that no command over TCP can change anything.
func (g *Gateway) reloadToken() {
	token, err := readToken(g.operations.settings.GetAdmin(), g.readSecret)
	g.operations.token.Store(&token)
	g.operations.tokenErr = err
}

// openAudit returns no log for no file.
func (g *Gateway) openAudit(file string) (*audit.Log, error) {
	if file == "" {
		return nil, nil
	}
	log, err := audit.Open(file, g.operations.name, g.log)
	if err != nil {
		return nil, fmt.Errorf("audit.file: %w", err)
	}
	return log, nil
}

func (g *Gateway) swapAudit(log *audit.Log) {
	if old := g.audit.Swap(log); old != nil && old != log {
		g.operations.pastFailures += old.Failures()
		g.running.Go(old.Close) // which may wait for a disk
	}
}

// prepareForExit flushes the audit log, and removes the files that the process would otherwise leave behind.
func (g *Gateway) prepareForExit() {
	g.operations.socket.close()
	if g.membership == nil && g.operations.server != nil { // A joined gateway takes commands until it leaves.
		g.operations.server.RemoveTokenFiles()
	}
	if log := g.audit.Load(); log != nil {
		log.Flush()
	}
}

func (g *Gateway) stopOperations() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.operations.tcp.close()
	g.operations.socket.close()
	g.swapAudit(nil)
}
