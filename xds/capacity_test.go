package xds

import (
	"strings"
	"testing"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

func TestClientsAreCappedByTheFilesLeftAfterEachWorkersSockets(t *testing.T) {
	listener := goldenHost.ports()
	for _, c := range []struct {
		options Options
		want    int64
	}{
		{Options{OpenFiles: 1024, Workers: 1}, 245},
		{Options{OpenFiles: 1024, Workers: 31}, 80},
		{Options{OpenFiles: 1<<64 - 1, Workers: 1}, policy.MaxConnections},
	} {
		if got := translate(t, c.options, listener).MaxClients; got != c.want {
			t.Errorf("%+v: got %d, want %d", c.options, got, c.want)
		}
	}
	_, err := Translate(&config.Group{Listeners: []*config.Listener{listener}}, Options{OpenFiles: 1024, Workers: 64})
	if err == nil || !strings.Contains(err.Error(), "raise the limit") {
		t.Errorf("with no room for a client, got %v", err)
	}
}
