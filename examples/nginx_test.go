//go:build e2e

package examples_test

import (
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// The subscription is not allowed from nginx's own address, so this also shows that the gateway learns the client's.
func TestTheGatewayBehindNginxServesAClient(t *testing.T) {
	fixture := newFixture(t, 3)
	fixture.run("nginx/headgate.yaml")
	testbed.Start(t, "nginx", "/usr/sbin/nginx", "-e", "stderr", "-g", "master_process off;", "-p", fixture.dir, "-c", fixture.copyExample("nginx/nginx.conf"))
	testbed.Eventually(t, func() error {
		conn, err := testbed.Dial(fixture.localize.Replace("127.0.0.1:9392"), nil)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	fixture.roundTrip("127.0.0.1:9392")
}
