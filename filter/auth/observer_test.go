package auth

import (
	"testing"

	"github.com/headgate/headgate/policy"
)

func TestABrokersChallengeToABadTokenIsNotASuccess(t *testing.T) {
	for reply, want := range map[string]bool{`{"status":"invalid_token"}`: false, "": true} {
		observer := Observer{Mechanism: policy.OAuthBearer}
		observer.Sent([]byte("n,,\x01auth=Bearer e30.eyJzdWIiOiJhIn0.\x01\x01"))
		if got := observer.Accepted([]byte(reply)); got != want || observer.Username != "a" {
			t.Errorf("after %q: accepted is %t for %q", reply, got, observer.Username)
		}
	}
}

func TestOnlyWhatKafkaTakesForADelegationTokenHidesTheUsername(t *testing.T) {
	for extensions, want := range map[string]string{
		"":                                "ada",
		",tokenauth=true":                 "",
		",other=1,tokenauth=TRUE":         "",
		",tokenauth=false,tokenauth=True": "",
		",tokenauth=false":                "ada",
		",tokenauth=1":                    "ada",
		",tokenauth= true":                "ada",
		",tokenauth=true=":                "ada",
		",TokenAuth=true":                 "ada",
		",tokenauth=true,tokenauth=false": "ada",
		",tokenauth=true,TOKENAUTH=false": "",
		",xtokenauth=true":                "ada",
		",other=tokenauth=true":           "ada",
	} {
		observer := Observer{Mechanism: "SCRAM-SHA-256"}
		observer.Sent([]byte("n,,n=ada,r=nonce" + extensions))
		if observer.Username != want {
			t.Errorf("with %q the username is %q, want %q", extensions, observer.Username, want)
		}
	}
}
