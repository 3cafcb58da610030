package ledger

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/internal/testbed"
)

// Gateways of different releases meet in one ledger. A change to any of these needs a new version of its layout.

func TestKeysAndClaimsKeepTheirStoredForm(t *testing.T) {
	want := []string{"headgate:1:{external}:sums", "headgate:1:{external}:gateways", "headgate:1:{external}:claims:01ff000000000000"}
	if got := keysOf("external", ledgerproto.GatewayID{1, 255})[:3]; !slices.Equal(got, want) {
		t.Errorf("the keys are %q", got)
	}
	claim := ledgerproto.Claim{Counter: ledgerproto.CounterID{'q', 15: 9}, Keep: 1, Ask: 2, Limit: ledgerproto.WholeQuota, Want: 4, Saturated: true}
	if got := hex.EncodeToString(packClaims([]ledgerproto.Claim{claim})); got != "71000000000000000000000000000009"+"00000001"+"00000002"+"000f4240"+"00000004"+"01" {
		t.Errorf("a claim is %s", got)
	}
}

func TestAnEncryptedEntryKeepsItsStoredFormAndDecryptsOnlyForItsGroupAndPassword(t *testing.T) {
	const storedKey, storedBody = "d93d64be02b8b67b36c81085a9aafaf9", "070707070707070707070707d21c2e5737dabff5fc034c4e3da29530df59c3bb1aad"
	body, err := hex.DecodeString(storedBody)
	testbed.Must(t, err)
	own, err := newEntryCipher("external", "hunter2")
	testbed.Must(t, err)
	key, _ := own.encrypt(ledgerproto.Entry{Key: []byte("a key")})
	if plain, _ := own.decrypt(key, body); hex.EncodeToString(key) != storedKey || string(plain) != "a body" {
		t.Errorf("the key is %x, and the body opens as %q", key, plain)
	}
	for _, other := range [][2]string{{"internal", "hunter2"}, {"external", ""}} {
		cipher, err := newEntryCipher(other[0], other[1])
		testbed.Must(t, err)
		if _, opened := cipher.decrypt(key, body); opened {
			t.Errorf("it opens for %q", other)
		}
	}
}

func FuzzUpdatesNeverIncludeAForgedEntry(f *testing.F) {
	f.Add([]byte("sixteen byte key\x00\x04bodysixteen byte key\xff\xff"))
	cipher, err := newEntryCipher("external", "hunter2")
	testbed.Must(f, err)
	f.Fuzz(func(t *testing.T, packed []byte) {
		if updates := unpackUpdates(ledgerproto.UserTable, packed, cipher); len(updates) > 0 {
			t.Errorf("it has let through %q", updates)
		}
	})
}
