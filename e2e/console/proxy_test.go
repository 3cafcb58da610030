//go:build e2e

package console_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// startTLSProxy puts nginx in front of an admin address, as docs/guides/console.md advises, and returns its origin.
func startTLSProxy(t *testing.T, admin string) (origin string) {
	dir := t.TempDir()
	port := testbed.FreePorts(t, 1)
	files := testbed.NewAuthority(t).Settings(proxyHost)
	config := fmt.Sprintf(`daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {
    listen 127.0.0.1:%d ssl;
    ssl_certificate %s;
    ssl_certificate_key %s;
    location / {
      proxy_pass http://%s;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $remote_addr;
      proxy_set_header X-Forwarded-Proto https;
    }
  }
}
`, port, testbed.Dig[string](t, files, "cert", "file"), testbed.Dig[string](t, files, "key", "file"), admin)
	file := filepath.Join(dir, "nginx.conf")
	testbed.Must(t, os.WriteFile(file, []byte(config), 0o600))
	testbed.Start(t, "nginx", "/usr/sbin/nginx", "-e", "stderr", "-p", dir, "-c", file)
	testbed.Eventually(t, func() error {
		conn, err := net.Dial("tcp", testbed.Loopback(port))
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return fmt.Sprintf("https://%s:%d", proxyHost, port)
}
