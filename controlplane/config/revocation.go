package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/secret"
)

// accessSecret is the state of a secret that grants access: a client's password, an admin token or a listener's clientCa.
type accessSecret struct {
	value     string    // the last good one, until it is revoked. A password's is never kept.
	lostSince time.Time // zero while it can be read
}

// A revoked admin token or clientCa is replaced by a random one, because an empty one would turn the check off.
var (
	unknownToken     = sync.OnceValue(rand.Text)
	unknownAuthority = sync.OnceValues(func() (*certs.Authority, error) { return certs.NewAuthority("revoked") })
)

// recordRead records a successful read. If another setting has already found the same file lost, it stays lost.
func (r *recovery) recordRead(from secretSource, value string) {
	if state := r.accessSecrets[from]; state.lostSince.IsZero() && state.value == "" {
		r.accessSecrets[from] = accessSecret{value: value}
	}
}

// recordLost records that a secret cannot be read, and reports whether it is revoked by now. Until then it returns the last good
// value.
func (l *loader) recordLost(from secretSource) (value string, revoked bool) {
	r := l.recovery
	state, known := r.previous.accessSecrets[from]
	switch {
	case !known:
		state.lostSince = l.now.Add(-secret.RevokeAfter)
	case state.lostSince.IsZero():
		state.lostSince = l.now
	}
	deadline := state.lostSince.Add(secret.RevokeAfter)
	revoked = !l.now.Before(deadline)
	if revoked {
		state.value = ""
	} else {
		r.scheduleReload(deadline)
	}
	if isTransient(l.secretCache[from].err) {
		r.scheduleReload(l.now.Add(secret.RevokeAfter))
	}
	r.accessSecrets[from] = state
	return state.value, revoked
}

// isTransient reports whether an error can go away without a change to the file, as an I/O error can.
func isTransient(err error) bool {
	return errors.As(err, new(syscall.Errno)) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission)
}

// trackPassword revokes a credential whose password's file has been lost for too long.
func (l *loader) trackPassword(subscription string, spec *api.Credential, at *location) {
	r := l.recovery
	from := sourceOf(spec.GetPassword())
	if r == nil || from.file == "" {
		return
	}
	if l.secretCache[from].err == nil {
		r.recordRead(from, "")
		return
	}
	_, revoked := l.recordLost(from)
	if revoked {
		r.revokedAt[at] = true
		r.revoked[subscription] = append(r.revoked[subscription], spec.GetUsername())
		r.noteOutcome(at, fmt.Sprintf("the credential %s is revoked until its password can be read", CredentialName(spec)))
	}
}

// readAccessSecret runs check, which reads an admin token or a clientCa. It returns the last good value if that is to be served
// instead, and reports whether the secret is revoked. isLost distinguishes an emptied secret, which is revoked, from a damaged
// one, which is not.
func (l *loader) readAccessSecret(ref *api.Secret, at *location, check func(), isLost func(text string) bool) (kept string, revoked bool) {
	r := l.recovery
	from := sourceOf(ref)
	if r == nil || from.file == "" {
		check()
		return "", false
	}
	found := l.captureErrors(check)
	got := l.secretCache[from]
	last, known := r.previous.accessSecrets[from]
	switch {
	case len(found) == 0:
		r.recordRead(from, got.text)
		l.selectValue(ref, got.text)
		return "", false
	case !known && !r.mayBeMissing(at):
		l.errors.merge(found)
		return "", false
	}
	r.tolerated.merge(found)
	if last.value != "" && got.err == nil && !isLost(got.text) {
		r.recordRead(from, last.value)
		return last.value, false
	}
	kept, _ = l.recordLost(from)
	return kept, kept == ""
}

func (l *loader) readAdminToken(group *Group) {
	ref := group.Admin.GetToken()
	at := l.root.field("groups", group.Name, "admin", "token")
	check := func() {
		token, ok := l.readGatewaySecret(ref, at)
		if err := CheckPassword(token); ok && err != nil {
			l.errorf(at, "%v", err)
		}
	}
	kept, revoked := l.readAccessSecret(ref, at, check, func(string) bool { return true })
	switch {
	case revoked:
		l.selectValue(ref, unknownToken())
		l.recovery.noteOutcome(at, "the admin token is revoked until it can be read")
	case kept != "":
		l.selectValue(ref, kept)
	}
}

func (l *loader) readClientAuthorities(listener *Listener, at *location) {
	ref := listener.TLS.GetClientCa()
	hasNoCertificate := func(text string) bool { return !strings.Contains(certs.NormalizePEM(text), certificateOpening) }
	kept, revoked := l.readAccessSecret(ref, at, func() { l.readChain(ref, at) }, hasNoCertificate)
	switch {
	case revoked:
		authority, err := unknownAuthority()
		if err != nil {
			l.errorf(at, "%v", err)
			return
		}
		l.substitute(ref, at, string(authority.CertPEM))
		listener.Policy.Unusable = "its clientCa cannot be read"
		l.recovery.closedListeners = append(l.recovery.closedListeners, listener)
		l.recovery.noteOutcome(at, "the authorities are revoked, so the listener admits nobody until they can be read")
	case kept != "":
		l.substitute(ref, at, kept)
	}
}

// revoke removes from the policies the access that revoked secrets gave, which also closes its open connections.
func (l *loader) revoke() {
	for _, listener := range l.recovery.closedListeners {
		clear(listener.Policy.GetSubscriptions())
	}
	for _, builder := range l.listeners {
		subscriptions := builder.policy.GetSubscriptions()
		for name, usernames := range l.recovery.revoked {
			if subscriptions[name] == nil {
				continue
			}
			remaining := proto.CloneOf(subscriptions[name])
			remaining.Credentials = slices.DeleteFunc(remaining.GetCredentials(), func(c *api.PolicyCredential) bool {
				return c.GetVerifier() != "" && slices.Contains(usernames, c.GetUsername())
			})
			subscriptions[name] = remaining
		}
	}
	if len(l.recovery.closedListeners) > 0 {
		l.attachProviders()
	}
}

// withOnlyRevokedPasswords returns the subscriptions whose only errors are revoked passwords.
func (l *loader) withOnlyRevokedPasswords() map[string]bool {
	if len(l.recovery.revoked) == 0 {
		return nil
	}
	onlyRevoked := map[string]bool{}
	otherwiseInvalid := map[string]bool{}
	for _, locations := range l.errors {
		for _, at := range locations {
			if l.recovery.revokedAt[at] {
				onlyRevoked[at.subscription().step] = true
			} else if at.subscription() != nil {
				otherwiseInvalid[at.subscription().step] = true
			}
		}
	}
	l.addUsernameConflicts(otherwiseInvalid)
	l.addKeptIDConflicts(otherwiseInvalid)
	for name := range otherwiseInvalid {
		delete(onlyRevoked, name)
	}
	return onlyRevoked
}
