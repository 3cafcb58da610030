// Package credential makes a subscription's credential, and the settings with which clients use it.
package credential

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// Credential is a username with its verifier.
type Credential struct {
	Username string `json:"username"`
	Password string `json:"password,omitempty"` // set only if it was generated here
	Verifier string `json:"verifier"`
}

// New makes a credential with a random password of at least 128 bits, in characters that need no quoting anywhere.
func New(username string) (Credential, error) {
	password := rand.Text()
	c, err := ForPassword(username, password)
	if err != nil {
		return Credential{}, err
	}
	c.Password = password
	return c, nil
}

// ForPassword makes the credential for a password that its owner already has.
func ForPassword(username, password string) (Credential, error) {
	if err := config.CheckPassword(password); err != nil {
		return Credential{}, err
	}
	c := Credential{Username: username, Verifier: policy.NewVerifier(username, password).String()}
	return c, c.check()
}

// check asks the policy compiler, so that a credential made here always loads.
func (c Credential) check() error {
	if !utf8.ValidString(c.Username) {
		return errors.New("the username is not UTF-8")
	}
	_, err := policy.Compile(&api.Policy{Subscriptions: map[string]*api.PolicySubscription{
		"trial": {Credentials: []*api.PolicyCredential{{Username: c.Username, Verifier: c.Verifier}}},
	}})
	var problems policy.Problems
	errors.As(err, &problems)
	for _, problem := range problems {
		if slices.Contains(problem.Path, "credentials") {
			return errors.New(problem.Message)
		}
	}
	return nil
}

// YAML is the entry for a subscription's list of credentials.
func (c Credential) YAML() string {
	// Go's escapes for valid text are all YAML's too.
	return fmt.Sprintf("- username: %q\n  verifier: %s\n", c.Username, c.Verifier)
}
