package gateway

import (
	"path/filepath"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

func TestAPolicysLedgerIsChecked(t *testing.T) {
	spec, folder := specWithOperations(t)
	spec.Ledger = &api.Ledger{}
	testbed.WantError(t, Check(spec), "ledger.valkey: the ledger needs a server")
	spec.Ledger.Valkey = []string{testbed.Loopback(testbed.FreePorts(t, 1))}
	spec.Ledger.Password = &api.Secret{Source: &api.Secret_File{File: filepath.Join(folder, "absent")}}
	testbed.WantError(t, Check(spec), "the ledger's password")
}

func TestOneListenerCannotDoWithoutTheLedgerOfTheOthers(t *testing.T) {
	g := start(t)
	first, _ := specWithOperations(t)
	second := &api.Policy{Listener: "g/second", Cluster: first.GetCluster(), Routing: first.GetRouting(), Admin: first.GetAdmin(), Audit: first.GetAudit()}
	first.Ledger = &api.Ledger{Valkey: []string{testbed.Loopback(testbed.FreePorts(t, 1))}}
	mustLoad(t, g, first)
	_, err := g.Load(second)
	testbed.WantError(t, err, "admin, audit, ledger or placement")
}
