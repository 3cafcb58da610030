package config_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

const (
	groupLine = "  external:"
	// onGroup starts a setting of the group, in place of groupLine.
	onGroup    = groupLine + "\n    "
	onListener = bindLine + inListener
	// secondListener follows portsLine.
	secondListener = inGroup + "second: {cluster: main, bind: 127.0.0.1:9292, ports: {host: localhost, first: 9293, brokerIds: 0}}"
)

func TestAListenerOverridesItsGroupFieldByField(t *testing.T) {
	loaded := newFolder(t).load(t, edited(t,
		groupLine, onGroup+"security: {connection: {closeDelayMs: 100, closeJitterMs: 50, perSubLimit: 7}}",
		bindLine, onListener+"security: {connection: {closeDelayMs: 0, perSubLimit: -1}}",
		portsLine, portsLine+secondListener))
	type values struct {
		delay, jitter      time.Duration
		limit, churnBudget int
	}
	for i, want := range []values{{0, 50 * time.Millisecond, policy.Unlimited, 30}, {100 * time.Millisecond, 50 * time.Millisecond, 7, 30}} {
		compiled, err := policy.Compile(loaded.Groups[0].Listeners[i].Policy)
		testbed.Must(t, err)
		s := compiled.Security
		if got := (values{s.CloseDelay, s.CloseJitter, s.PerSubscription, s.ChurnBudget}); got != want {
			t.Errorf("%s has %+v, want %+v", compiled.Listener, got, want)
		}
	}
}

func TestEachPolicyCarriesWhatTheFileRestricts(t *testing.T) {
	f := newFolder(t)
	loaded := f.load(t, edited(t,
		groupLine, onGroup+"audit: {file: log/audit.jsonl}\n    admin: {socket: /run/admin.sock, token: "+passwordRef+"}",
		portsLine, portsLine+inListener+"proxyProtocol: {trusted: [10.0.0.0/24]}"+secondListener,
		"produce: {}", "produce: {quota: {bytesPerSecond: 5000000000}}",
		lastLine, lastLine+"\n    allowFrom: [198.51.100.7]"))
	for _, listener := range loaded.Groups[0].Listeners {
		p := listener.Policy
		if p.GetAudit().GetFile() != filepath.Join(string(f), "log/audit.jsonl") ||
			p.GetAdmin().GetSocket() != "/run/admin.sock" ||
			p.GetAdmin().GetToken().GetFile() != filepath.Join(string(f), "acme.password") ||
			p.GetVirtualTopics()["orders"].GetProduce().GetQuota().GetBytesPerSecond() != 5e9 ||
			!slices.Equal(p.GetSubscriptions()["acme"].GetAllowFrom(), []string{"198.51.100.7"}) ||
			(p.GetProxyProtocol() != nil) != (listener.Name == "public") {
			t.Errorf("got %v", p)
		}
	}
}

func TestAWrongRestrictionIsReportedWithItsFix(t *testing.T) {
	const onSubscription = lastLine + "\n    "
	newFolder(t).rejects(t, []change{
		{"on the group", groupLine, onGroup + "security: {connection: {perSubLimit: 0}} #!", "external.security.connection.perSubLimit: perSubLimit must be from 1"},
		{"on the listener", bindLine, onListener + "security: {connection: {closeDelayMs: -1}} #!", "public.security.connection.closeDelayMs"},
		{"with a unit", groupLine, onGroup + "security: {request: {maxSizeBytes: 1MB}} #!", "with no unit"},
		{"with no section", groupLine, onGroup + "security: {maxRetries: 5} #!", "under authentication"},
		{"IBM's other spelling", groupLine, onGroup + "security: {connection: {request: {maxSizeBytes: 9}}} #!", "further out, in groups.external.security"},
		{"IBM's unit of quota", "produce: {}", "produce: {quota: {megabytesPerSecond: 1}} #!", "write bytesPerSecond"},
		{"a rate of zero", "consume: {}", "consume: {quota: {messagesPerSecond: 0}} #!", "leave messagesPerSecond out"},
		{"no address to allow", lastLine, onSubscription + "allowFrom: [] #!", "could mean no address or any"},
		{"a host to allow", lastLine, onSubscription + "allowFrom:\n    - 10.0.0.1\n    - acme.example #!", "allowFrom[1]"},
		{"in an unused subscription", lastLine, lastLine + "\n  idle: {allowFrom: [10.0.0.1/8]} #!", "write 10.0.0.1 or 10.0.0.0/8"},
		{"no proxy to trust", bindLine, onListener + "proxyProtocol: {} #!", "name the proxies"},
		{"audit with no file", groupLine, onGroup + "audit: {} #!", "needs a file"},
		{"admin on a host name", groupLine, onGroup + "admin: {bind: localhost:9644} #!", "write 127.0.0.1:9644"},
		{"admin on a broker's port", portsLine, portsLine + "\n    admin: {bind: 0.0.0.0:9194} #!", "port 9194 is already bound"},
		{"admin's default taken", bindLine, "bind: 127.0.0.1:9644 #!", "by groups.external.admin.bind"},
		{"a token in the file", groupLine, onGroup + "admin: {token: " + password + "} #!", "must not be written in this file"},
		{"a token that is missing", groupLine, onGroup + "admin: {token: {file: absent}} #!", "there is no file"},
		{"a long socket", groupLine, onGroup + "admin: {socket: /" + strings.Repeat("s", 107) + "} #!", "has 108 bytes"},
	})
}

func TestAGroupsErrorIsReportedOnceEvenWhereListenersOverrideIt(t *testing.T) {
	text := edited(t,
		groupLine, onGroup+"security: {request: {maxSizeBytes: 0}} #!",
		bindLine, onListener+"security: {request: {maxSizeBytes: 1024}}")
	expect(t, text, newFolder(t).loadErrors(t, text), "maxSizeBytes must be from 1")
}

func TestASettingThatDoesNotDoWhatItSeemsToGivesAWarning(t *testing.T) {
	const retries, period = "security: {authentication: {maxRetries: 5}}", "security: {authentication: {lockoutPeriod: 60}}"
	f := newFolder(t)
	for _, c := range []struct {
		text     string
		wantText []string
	}{
		{edited(t, groupLine, onGroup+retries+" #!", portsLine, portsLine+secondListener), []string{"nothing locks"}},
		{edited(t, bindLine, onListener+retries+" #!"), []string{"nothing locks"}},
		{edited(t, groupLine, onGroup+retries, bindLine, onListener+period), nil},
		{edited(t, groupLine, onGroup+"security: {budget: {brokerWorkMsPerSecond: 500}} #!"), []string{"totalBudget.brokerWorkMsPerSecond is 120"}},
		{edited(t, bindLine, onListener+"security: {budget: {logSegments: -1}} #!"), []string{"totalBudget.logSegments is 5000"}},
		{edited(t, groupLine, onGroup+"security: {budget: {logSegments: 9000}, totalBudget: {logSegments: -1}}"), nil},
		{edited(t, bindLine, onListener+"proxyProtocol: {trusted: [0.0.0.0/0]} #!"), []string{"can claim any address"}},
		{edited(t, groupLine, onGroup+"admin: {bind: 0.0.0.0:9644, token: "+passwordRef+"} #!"), []string{"in the clear"}},
	} {
		expect(t, c.text, f.load(t, c.text).Warnings, c.wantText...)
	}
}

func TestAVariableThatTheGatewayNeedsIsNotCalledAPassword(t *testing.T) {
	t.Setenv("OWN", password)
	t.Setenv("SHARED", password)
	loaded := newFolder(t).load(t, edited(t,
		bootstrapLine, bootstrapLine+"\n    sasl: {mechanism: PLAIN, username: headgate, password: {env: SHARED}}",
		passwordRef+"}", "{env: OWN}}\n      - {username: other, password: {env: SHARED}}"))
	if got := loaded.Groups[0].PasswordVariables; !slices.Equal(got, []string{"OWN"}) {
		t.Errorf("got %q", got)
	}
}
