package gateway

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

func TestAGatewayWithNoControlPlaneCountsEachExpiringCredentialOnce(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	credential := &api.PolicyCredential{Username: "acme", Verifier: policy.DecoyVerifier("acme").String(), Expires: timestamppb.New(time.Now().Add(time.Hour))}
	for _, name := range []string{"g/a", "g/b"} {
		spec := listenerSpec(name, fake)
		spec.Subscriptions = map[string]*api.PolicySubscription{"acme": {Credentials: []*api.PolicyCredential{credential}}}
		mustLoad(t, g, spec)
	}
	if _, text := get(t, g.defaultBind, "/metrics"); !strings.Contains(text, `headgate_expiries{kind="credential",state="expiring"} 1`+"\n") {
		t.Error(text)
	}
	status, err := service{gateway: g}.Status(t.Context(), nil)
	testbed.Must(t, err)
	if listed := status.GetGateways()[0].GetExpiries(); len(listed) != 1 || listed[0].GetName() != `the credential "acme" of subscription acme` {
		t.Errorf("its status lists %v", listed)
	}
}
