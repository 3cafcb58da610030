package config

import (
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

func TestAPasswordIsHashedAgainOnlyWhenItOrItsUsernameChanges(t *testing.T) {
	known := deriveVerifiers(map[*api.PolicyCredential]string{{Username: "ab"}: "c"}, nil)
	for digest := range known {
		known[digest] = "remembered"
	}
	same, otherPassword, otherUser := &api.PolicyCredential{Username: "ab"}, &api.PolicyCredential{Username: "ab"}, &api.PolicyCredential{Username: "a"}
	deriveVerifiers(map[*api.PolicyCredential]string{same: "c", otherPassword: "d", otherUser: "bc"}, known)
	for credential, want := range map[*api.PolicyCredential]string{
		same: "remembered", otherPassword: policy.NewVerifier("ab", "d").String(), otherUser: policy.NewVerifier("a", "bc").String(),
	} {
		if credential.GetVerifier() != want {
			t.Errorf("got %v, want %s", credential, want)
		}
	}
}
