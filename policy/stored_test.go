package policy

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/xdg-go/scram"
)

// Users' offsets, clients' caches and configuration files hold the values in this file, so they must never change. The IDs and
// verifiers were computed independently of this code, with Python's hashlib.

func TestStoredIdsKeepTheirSpelling(t *testing.T) {
	s := compile(t, `"subscriptions": {"acme": {"keepIds": ["legacy", "old-*"]}}`).Credential("acme").Subscription
	for id, stored := range map[string]string{
		"billing": "hg.acme.billing", "": "hg.acme.", "hg.rival.x": "hg.acme.hg.rival.x", "hg.acme.x": "hg.acme.hg.acme.x",
		"legacy": "legacy", "legacy2": "hg.acme.legacy2", "old-": "old-", "old-1": "old-1", "old": "hg.acme.old",
	} {
		expect(t, "stored id", s.StoredID(id), stored)
		if back, own := s.ClientID(stored); back != id || !own {
			t.Errorf("%q comes back as %q, %v", stored, back, own)
		}
	}
	for _, stored := range []string{"hg.rival.x", "hg.acme2.x", "hg.acme", "billing", "", "hg.acme.legacy"} {
		if id, own := s.ClientID(stored); own {
			t.Errorf("%q is shown as %q", stored, id)
		}
	}
}

func TestDerivedTopicIdsKeepTheirValues(t *testing.T) {
	for _, c := range []struct{ sourceID, name, want string }{
		{"000102030405060708090a0b0c0d0e0f", "orders", "e5cf0b37a0198fb38ffbf7c4be108fe1"},
		{"000102030405060708090a0b0c0d0e0f", "orders2", "a68bc0d68ffd850283389db7fee39bde"},
		{"f81d4fae7dec41d0a76500a0c91e6bf6", "orders", "e230732ce47583b081a2a1b6a93291f6"},
		{"f81d4fae7dec41d0a76500a0c91e6bf6", "source", "f81d4fae7dec41d0a76500a0c91e6bf6"},
		{"00000000000000000000000000000000", "orders", "00000000000000000000000000000000"},
	} {
		sourceID, err := hex.DecodeString(c.sourceID)
		if err != nil {
			t.Fatal(err)
		}
		id := (&Topic{Name: c.name, Source: "source"}).PublicID(TopicID(sourceID))
		expect(t, c.name, hex.EncodeToString(id[:]), c.want)
	}
}

const acmeVerifier = "hg1.tdE34L0wewja0lW0BXdEuG9QwQt4KxWBIt17ZlD056ME1Hg9dmt2HjK1_cTfZwoSq4HttNv_T7WVHssF0GMwit_6sBfWeBfz_5QXxW1JAW9vp3QiXmLN" +
	"_guk62LUrbZRQGXW5Gfp241j96dGM420IzG59DensIuLnIHJA-Jg1q8KIRxEBBSYLTCVvfxpaTHN3qXuM-4hcvV6-L1YswZE4c1eWDOYHfHEJXbzAtUwULZsPiUORkZcxWQ5" +
	"Bkj6NE4lyhde3tuMszEeTa4eGBGs7Q"

func TestVerifiersKeepTheirValues(t *testing.T) {
	expect(t, "plain", NewVerifier("acme", "correct horse").String(), acmeVerifier)
	// SASLprep would remove the soft hyphen.
	expect(t, "beyond ASCII", NewVerifier("zoë", "pa\u00adß wörd").String(),
		"hg1.pEJnpOdFeVxJsAOYOyHGriKBh4P5oe8X3esWd4dpXMczexewT7CsXU7Nz1FDWAFfK0X82-txTzRz3d3_GaLA-8z2CDNg0IjiFa7IPvsxer9-PI8a-4lIF0wVVvUt"+
			"MXMS2MCGa_5HiIlCVm77Ir9QWyP6DDrSrr4kOxI9lyzKdJ3REtvkurP4H3r23F0gAC8n0xHc9CRt12JeZtE1zL7N2mC0m_1_M-UcBAyXetF51nqFePnxs62Xs5Zp-HyB"+
			"7CN8QFweJ9b8RL2F4Dyey71pew")
}

func TestAVerifierAcceptsOnlyItsPasswordAndADecoyAcceptsNone(t *testing.T) {
	v, err := ParseVerifier("acme", acmeVerifier)
	if err != nil {
		t.Fatal(err)
	}
	decoy := DecoyVerifier("acme")
	for password, right := range map[string]bool{"correct horse": true, "correct horse ": false, "": false} {
		expect(t, "PLAIN", []bool{v.Accepts(password), decoy.Accepts(password)}, []bool{right, false})
		for _, mechanism := range []string{ScramSHA256, ScramSHA512} {
			expect(t, mechanism, []bool{scramSucceeds(t, mechanism, v, password), scramSucceeds(t, mechanism, decoy, password)}, []bool{right, false})
			expect(t, "the decoy's salt and iterations", decoy.Scram(mechanism).KeyFactors, v.Scram(mechanism).KeyFactors)
		}
	}
}

func scramSucceeds(t *testing.T, mechanism string, v Verifier, password string) bool {
	t.Helper()
	client, clientErr := ScramHash(mechanism).NewClientUnprepped("acme", password, "")
	server, serverErr := ScramHash(mechanism).NewServer(func(string) (scram.StoredCredentials, error) { return v.Scram(mechanism), nil })
	if clientErr != nil || serverErr != nil {
		t.Fatal(clientErr, serverErr)
	}
	asking, answering := client.NewConversation(), server.NewConversation()
	for message, _ := asking.Step(""); !asking.Done(); message, _ = asking.Step(message) {
		message, _ = answering.Step(message)
	}
	return asking.Valid() && answering.Valid()
}

func TestABadVerifierIsExplainedWithoutBeingShown(t *testing.T) {
	for _, c := range []struct{ username, written, want string }{
		{"acme", acmeVerifier[:len(acmeVerifier)-2], "not a whole verifier"},
		{"acme", acmeVerifier[len("hg1."):], "not a whole verifier"},
		{"acme", "a password by mistake", "not a whole verifier"},
		{"rival", acmeVerifier, "another username"},
	} {
		if _, err := ParseVerifier(c.username, c.written); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), c.written) {
			t.Errorf("%q: got %v, want %q", c.written, err, c.want)
		}
	}
}

func TestProducerIDsKeepTheirValues(t *testing.T) {
	const first = 7632593567201886208
	s := compile(t, `"subscriptions": {"acme": {}}`).Credential("acme").Subscription
	for given, stored := range map[int64]int64{0: first, 4007: first + 4007, 1<<32 + 5: first + 5, first + 9: first + 9} {
		expect(t, "producer id", s.ProducerID(given), stored)
	}
}
