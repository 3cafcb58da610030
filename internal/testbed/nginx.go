package testbed

import (
	"fmt"
	"strings"
)

// Where Debian and Ubuntu put nginx and its stream module.
const (
	nginxProgram      = "/usr/sbin/nginx"
	nginxStreamModule = "/usr/lib/nginx/modules/ngx_stream_module.so"
)

// ProxyHost is where a proxy's connections come from.
const ProxyHost Host = "127.0.79.1"

// TrustProxy returns the settings of a listener that trusts the PROXY headers of ProxyHost.
func TrustProxy() Object { return Object{"proxyProtocol": Object{"trusted": []Host{ProxyHost}}} }

// StartNginx starts a real nginx that passes each port of front on to the same port of back, as a TCP proxy.
// The directives are for its stream block, such as "proxy_protocol on;".
func StartNginx(t T, front, back Ports, directives ...string) {
	t.Helper()
	var servers strings.Builder
	for i, address := range front.all() {
		fmt.Fprintf(&servers, "  server { listen %s; proxy_pass %s; }\n", address, back.all()[i])
	}
	config := fmt.Sprintf(`load_module %s;
daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 4096; }
stream {
  proxy_bind %s;
  %s
%s}
`, nginxStreamModule, ProxyHost, strings.Join(directives, " "), &servers)
	AllowOpenFiles(t, 4096)
	nginx := start(t, "nginx", nil, nginxProgram, "-e", "stderr", "-p", t.TempDir(), "-c", writeFile(t, "nginx.conf", config))
	nginx.awaitListening(front.all()...)
}
