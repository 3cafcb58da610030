package config_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
)

func TestAPolicyKeepsOnlyTheNamesOfASuspendedSubscriptionsCredentials(t *testing.T) {
	t.Parallel()
	loaded := newFolder(t).load(t, strings.Replace(threeSubscriptions, inBeta, inBeta+"    suspended: true\n", 1))
	got := loaded.Groups[0].Listeners[0].Policy.GetSuspended()["beta"]
	want := &api.PolicySubscription{Credentials: []*api.PolicyCredential{{Username: "one"}, {Username: "two"}}}
	if !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
