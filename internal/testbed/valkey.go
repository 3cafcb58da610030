package testbed

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

// The programs that can be a ledger.
const (
	ValkeyServer = "valkey-server"
	RedisServer  = "redis-server"
)

// Valkey is a ledger with TLS and a password, which keeps nothing over a restart.
type Valkey struct {
	*Process

	Address string
	// Settings is the value of a group's ledger setting.
	Settings Object
}

// StartValkey starts [ValkeyServer] or [RedisServer], with a certificate from the authority and any further flags.
// Its user default has [Password] of that name.
func StartValkey(t T, program string, authority *Authority, flags ...string) *Valkey {
	t.Helper()
	return StartValkeyAt(t, "127.0.0.1", program, authority, flags...)
}

// StartValkeyAt is StartValkey at another of this machine's addresses.
func StartValkeyAt(t T, host, program string, authority *Authority, flags ...string) *Valkey {
	t.Helper()
	port := FreePorts(t, 1)
	pair := authority.Settings(host)
	v := &Valkey{Address: net.JoinHostPort(host, strconv.Itoa(port))}
	v.Settings = Object{"valkey": []string{v.Address}, "tls": Object{"ca": authority.Reference()}, "password": Secret(t, Password("default"))}
	v.Process = Start(t, "the ledger", append([]string{
		Built(t, fmt.Sprintf(".tools/conda/%s/bin/%[1]s", program), "e2e-ledger"), "--bind", host, "--dir", t.TempDir(), "--save", "",
		"--port", "0", "--tls-port", strconv.Itoa(port), "--tls-auth-clients", "no", "--tls-ca-cert-file", authority.File,
		"--tls-cert-file", Dig[string](t, pair, "cert", "file"), "--tls-key-file", Dig[string](t, pair, "key", "file"),
		"--requirepass", Password("default"),
	}, flags...)...)
	v.AwaitLog(valkeyReady)
	return v
}

const valkeyReady = "Ready to accept connections"

// StartAgain starts a server again after it has exited, and returns when it accepts connections.
func (v *Valkey) StartAgain() {
	v.t.Helper()
	starts := strings.Count(v.Log(), valkeyReady)
	v.start()
	v.AwaitLog(fmt.Sprintf("(?s)(%s.*){%d}", valkeyReady, starts+1))
}
