package auth

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/headgate/headgate/policy"
)

func only(username, password string) Lookup {
	credential := &policy.Credential{Username: username, Verifier: policy.NewVerifier(username, password)}
	return func(asked string) *policy.Credential {
		if asked != username {
			return nil
		}
		return credential
	}
}

func run(t *testing.T, client sasl.Mechanism, lookup Lookup) Step {
	conversation := Start(client.Name(), lookup)
	session, message, err := client.Authenticate(t.Context(), "")
	for err == nil {
		step := conversation.Step(message)
		if step.Err == nil {
			_, message, err = session.Challenge(step.Reply)
		}
		if step.Done && err == nil {
			return step
		}
	}
	t.Fatal(err)
	return Step{}
}

func TestEveryMechanismReachesTheSameVerdict(t *testing.T) {
	const username, password = "a,b=c", "pässwo\u00adrd " // escaped by SCRAM, and changed by SASLprep
	lookup := only(username, password)
	for _, c := range []struct {
		authorizationID, username, password string
		want                                error
	}{
		{"", username, password, nil},
		{username, username, password, nil},
		{"admin", username, password, ErrImpersonation},
		{"", username, "wrong", ErrWrongPassword},
		{"", "nobody", password, ErrUnknownUser},
	} {
		auth := scram.Auth{Zid: c.authorizationID, User: c.username, Pass: c.password}
		for _, client := range []sasl.Mechanism{
			plain.Auth{Zid: c.authorizationID, User: c.username, Pass: c.password}.AsMechanism(), auth.AsSha256Mechanism(), auth.AsSha512Mechanism(),
		} {
			if step := run(t, client, lookup); !errors.Is(step.Err, c.want) {
				t.Errorf("%s with %+v: got %v", client.Name(), c, step.Err)
			}
		}
	}
}

func TestScramShowsAnyoneTheSameSaltWhetherOrNotTheUserExists(t *testing.T) {
	salt := func(lookup Lookup) string {
		_, rest, _ := strings.Cut(string(Start(policy.ScramSHA512, lookup).Step([]byte("n,,n=acme,r=nonce")).Reply), ",")
		return rest
	}
	if known, unknown := salt(only("acme", "x")), salt(only("other", "x")); known != unknown || known == "" {
		t.Errorf("%q and %q", known, unknown)
	}
}

func FuzzNoMessageAuthenticatesWithoutThePassword(f *testing.F) {
	f.Add([]byte("\x00acme\x00guess"), []byte{})
	f.Add([]byte("n,,n=acme,r=x"), []byte("c=biws,r=x,p=AAAA"))
	f.Add([]byte("p=tls-unique,a=,n=acme,r="), []byte("c=,r=,p="))
	lookup := only("acme", "a password that no fuzzer finds")
	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, mechanism := range policy.Mechanisms {
			conversation := Start(mechanism, lookup)
			step := conversation.Step(first)
			if !step.Done {
				step = conversation.Step(second)
			}
			if !step.Done || step.Err == nil {
				t.Errorf("%s: %+v", mechanism, step)
			}
		}
	})
}

func TestAWrongNonceIsNotCalledAWrongPassword(t *testing.T) {
	conversation := Start(policy.ScramSHA256, only("acme", "x"))
	nonce, _, _ := strings.Cut(string(conversation.Step([]byte("n,,n=acme,r=mine")).Reply)[2:], ",")
	if err := conversation.Step([]byte("c=biws,r=mine" + nonce + ",p=AAAA")).Err; !errors.Is(err, ErrWrongNonce) {
		t.Errorf("got %v", err)
	}
}
