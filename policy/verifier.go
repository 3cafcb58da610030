package policy

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xdg-go/scram"
)

// The SASL mechanisms that the gateway speaks, to clients and to brokers.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
)

// Mechanisms lists the SASL mechanisms that use a password.
var Mechanisms = []string{Plain, ScramSHA256, ScramSHA512}

// ScramHash is the hash of a SCRAM mechanism, and nil for any other.
func ScramHash(mechanism string) scram.HashGeneratorFcn {
	switch mechanism {
	case ScramSHA256:
		return scram.SHA256
	case ScramSHA512:
		return scram.SHA512
	default:
		return nil
	}
}

const (
	verifierTag = "hg1."
	iterations  = 4096 // Kafka's own default, and the least that its clients accept
	saltSize    = 16

	sha256Keys   = saltSize
	sha512Keys   = sha256Keys + 2*sha256.Size
	verifierSize = sha512Keys + 2*sha512.Size
)

// Verifier can verify a password, but does not reveal it. It holds the salt, then SCRAM's stored and server keys for SHA-256,
// then those for SHA-512.
//
// The salt is derived from the username. So rendering a file twice gives the same bytes, and the salt that SCRAM shows to an
// unauthenticated client does not reveal whether the user exists. Users keep verifiers in their files, so the format must never
// change.
type Verifier [verifierSize]byte

// NewVerifier derives the verifier of a password.
func NewVerifier(username, password string) Verifier {
	v := DecoyVerifier(username)
	short, long := v.derive(scram.SHA256, password), v.derive(scram.SHA512, password)
	copy(v[sha256Keys:], slices.Concat(short.StoredKey, short.ServerKey, long.StoredKey, long.ServerKey))
	return v
}

// DecoyVerifier returns the verifier for a user that does not exist. It has the same salt and cost as a real one, and accepts no
// password.
func DecoyVerifier(username string) Verifier {
	var v Verifier
	salt := sha256.Sum256([]byte("headgate salt\x00" + username))
	copy(v[:saltSize], salt[:])
	return v
}

// ParseVerifier reads the text form of a verifier that was made for username.
func ParseVerifier(username, written string) (Verifier, error) {
	encoded, tagged := strings.CutPrefix(written, verifierTag)
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	if !tagged || err != nil || len(raw) != verifierSize {
		return Verifier{}, errors.New("this is not a whole verifier; `headgate credential` prints one")
	}
	if expected := DecoyVerifier(username); !bytes.Equal(raw[:saltSize], expected[:saltSize]) {
		return Verifier{}, fmt.Errorf("this verifier was made for another username than %q; `headgate credential` prints a new one", username)
	}
	return Verifier(raw), nil
}

func (v Verifier) String() string {
	return verifierTag + base64.RawURLEncoding.EncodeToString(v[:])
}

// Accepts reports whether password is the right one. It takes about a millisecond.
func (v Verifier) Accepts(password string) bool {
	return subtle.ConstantTimeCompare(v.derive(scram.SHA256, password).StoredKey, v.Scram(ScramSHA256).StoredKey) == 1
}

// Scram returns what the server's side of that SCRAM mechanism needs.
func (v Verifier) Scram(mechanism string) scram.StoredCredentials {
	keys := v[sha256Keys:sha512Keys]
	if mechanism == ScramSHA512 {
		keys = v[sha512Keys:]
	}
	return scram.StoredCredentials{KeyFactors: v.factors(), StoredKey: keys[:len(keys)/2], ServerKey: keys[len(keys)/2:]}
}

func (v Verifier) factors() scram.KeyFactors {
	return scram.KeyFactors{Salt: string(v[:saltSize]), Iters: iterations}
}

func (v Verifier) derive(hash scram.HashGeneratorFcn, password string) scram.StoredCredentials {
	// Kafka's clients hash the password's bytes unchanged, without SASLprep. Neither call fails with these factors, and the
	// empty keys of a failure would match nothing.
	client, _ := hash.NewClientUnprepped("", password, "")
	keys, _ := client.GetStoredCredentialsWithError(v.factors())
	return keys
}
