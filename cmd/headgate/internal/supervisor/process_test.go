package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

const echoFilter = `{name: echo, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.network.echo.v3.Echo}}`

// listening gives the options for an Envoy with one filter on the same port of each host.
func listening(t *testing.T, filter string, port int, hosts ...string) Options {
	config := "static_resources:\n  listeners:\n"
	for _, host := range hosts {
		config += fmt.Sprintf(`  - address: {socket_address: {address: %q, port_value: %d, ipv4_compat: %t}}
    enable_reuse_port: false
    filter_chains: [{filters: [%s]}]
`, host, port, strings.Contains(host, ":"), filter)
	}
	return Options{Path: testbed.Envoy(t), Config: []byte(config), Workers: 1, Log: io.Discard}
}

func moduleFilter(path, policy string) string {
	return fmt.Sprintf(`{name: headgate, typed_config: {
      "@type": type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter,
      dynamic_module_config: {module: {local: {filename: %q}}, do_not_close: true}, filter_name: headgate,
      filter_config: {"@type": type.googleapis.com/google.protobuf.Struct, value: %s}}}, %s`, path, policy, echoFilter)
}

func wantEcho(t *testing.T, port int) {
	t.Helper()
	conn, err := net.Dial("tcp", testbed.Loopback(port))
	testbed.Must(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte{1})
	testbed.Must(t, err)
	_, err = conn.Read(make([]byte, 1))
	testbed.Must(t, err)
}

func TestStartReturnsAServingEnvoyAndLeavesNoFiles(t *testing.T) {
	port := testbed.FreePorts(t, 1)
	options := listening(t, echoFilter, port, "127.0.0.1")
	deep := filepath.Join(t.TempDir(), strings.Repeat("too-long-for-a-socket", 6))
	testbed.Must(t, os.Mkdir(deep, 0o700))
	t.Setenv("TMPDIR", deep)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	process, err := Start(ctx, options)
	testbed.Must(t, err)
	wantEcho(t, port)
	if left, err := os.ReadDir(deep); err != nil || len(left) > 0 {
		t.Errorf("left %v behind (%v)", left, err)
	}
	stop()
	testbed.Must(t, process.Wait())
}

func TestEnvoyOutlivesTheThreadThatCalledStart(t *testing.T) {
	port := testbed.FreePorts(t, 1)
	options := listening(t, echoFilter, port, "127.0.0.1")
	var (
		process *Process
		err     error
		thread  = make(chan string)
	)
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread ends with this goroutine.
		process, err = Start(t.Context(), options)
		self, _ := os.Readlink("/proc/thread-self")
		thread <- self
	}()
	caller := <-thread
	testbed.Must(t, err)
	defer process.Stop()
	testbed.Eventually(t, func() error {
		// Go parks the main thread instead of ending it.
		if _, err := os.Stat("/proc/" + caller); err == nil && filepath.Base(caller) != fmt.Sprint(os.Getpid()) {
			return errors.New("the thread is still there")
		}
		return nil
	})
	wantEcho(t, port)
}

func TestListenerThatBindsButCannotListenFailsTheStart(t *testing.T) {
	// Both spellings bind, as two gateways that start at the same moment do. Only one can then listen.
	_, err := Start(t.Context(), listening(t, echoFilter, testbed.FreePorts(t, 1), "127.0.0.1", "::ffff:127.0.0.1"))
	testbed.WantError(t, err, "a listener failed", "Another program has that port")
}

func TestRefusedPolicyIsReportedWithTheModulesReason(t *testing.T) {
	filter := moduleFilter(testbed.Module(t), "{listener: external/public}")
	_, err := Start(t.Context(), listening(t, filter, testbed.FreePorts(t, 1), "127.0.0.1"))
	testbed.WantError(t, err, "needs a routing", "The module refused")
}

func TestFileThatIsNoModuleIsReported(t *testing.T) {
	_, err := Start(t.Context(), listening(t, moduleFilter(script(t, ""), "{}"), testbed.FreePorts(t, 1), "127.0.0.1"))
	testbed.WantError(t, err, "Envoy cannot use that file")
}

func TestCrashAtStartShowsEnvoysWholeLog(t *testing.T) {
	crash := script(t, `echo 'level=critical msg="backtrace"`+logMark+`' >&2; kill -KILL $$`)
	_, err := Start(t.Context(), Options{Path: crash, Log: io.Discard})
	testbed.WantError(t, err, "signal: killed", "backtrace")
}

func TestStartGivesUpWhenItsContextEnds(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), 10*pollInterval)
	defer stop()
	if _, err := Start(ctx, Options{Path: script(t, "exec sleep 60"), Log: io.Discard}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}
