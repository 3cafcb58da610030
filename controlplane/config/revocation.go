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

// accessSecret is what is remembered of a secret that grants access: a password, an admin token or clients' authorities.
type accessSecret struct {
	value     string    // the last good one, until it is revoked. A password's is never kept.
	lostSince time.Time // zero while it can be read
}

// Nobody knows this token or this authority's key. Having none instead would turn the check off.
var (
	unknownToken     = sync.OnceValue(rand.Text)
	unknownAuthority = sync.OnceValues(func() (*certs.Authority, error) { return certs.NewAuthority("revoked") })
)

// noteRead leaves a file lost if another setting has found it so.
func (t *tolerance) noteRead(from source, value string) {
	if noted := t.accessSecrets[from]; noted.lostSince.IsZero() && noted.value == "" {
		t.accessSecrets[from] = accessSecret{value: value}
	}
}

// noteLost reports whether a secret that cannot be had is revoked by now. Until then it returns the last value.
func (l *loader) noteLost(from source) (value string, revoked bool) {
	t := l.tolerance
	state, known := t.last.accessSecrets[from]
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
		t.recheck(deadline)
	}
	if mayPass(l.fetched[from].err) {
		t.recheck(l.now.Add(secret.RevokeAfter))
	}
	t.accessSecrets[from] = state
	return state.value, revoked
}

// mayPass reports an error that can end with no change to the file, as an I/O error can.
func mayPass(err error) bool {
	return errors.As(err, new(syscall.Errno)) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission)
}

// trackPassword revokes a credential whose password's file has been lost for too long.
func (l *loader) trackPassword(subscription string, spec *api.Credential, at *location) {
	t, from := l.tolerance, sourceOf(spec.GetPassword())
	if t == nil || from.file == "" {
		return
	}
	if l.fetched[from].err == nil {
		t.noteRead(from, "")
		return
	}
	if _, revoked := l.noteLost(from); revoked {
		t.revokedAt[at] = true
		t.revoked[subscription] = append(t.revoked[subscription], spec.GetUsername())
		t.tell(at, fmt.Sprintf("the credential %s is revoked until its password can be read", CredentialName(spec)))
	}
}

// readAccessSecret runs check, which reads one of the gateways' own secrets that grants access. It returns the last
// value if that is to serve instead, and reports whether the secret is revoked. isLost tells an emptied secret from a
// damaged one, which revokes nothing.
func (l *loader) readAccessSecret(ref *api.Secret, at *location, check func(), isLost func(text string) bool) (kept string, revoked bool) {
	t, from := l.tolerance, sourceOf(ref)
	if t == nil || from.file == "" {
		check()
		return "", false
	}
	found := l.collect(check)
	got := l.fetched[from]
	last, known := t.last.accessSecrets[from]
	switch {
	case len(found) == 0:
		t.noteRead(from, got.text)
		l.choose(ref, got.text)
		return "", false
	case !known && !t.mayLack(at):
		l.mistakes.merge(found)
		return "", false
	}
	t.tolerated.merge(found)
	if last.value != "" && got.err == nil && !isLost(got.text) {
		t.noteRead(from, last.value)
		return last.value, false
	}
	kept, _ = l.noteLost(from)
	return kept, kept == ""
}

func (l *loader) readAdminToken(group *Group) {
	ref, at := group.Admin.GetToken(), l.root.at("groups", group.Name, "admin", "token")
	check := func() {
		token, ok := l.read(ref, at)
		if err := CheckPassword(token); ok && err != nil {
			l.refuse(at, "%v", err)
		}
	}
	switch kept, revoked := l.readAccessSecret(ref, at, check, func(string) bool { return true }); {
	case revoked:
		l.choose(ref, unknownToken())
		l.tolerance.tell(at, "the admin token is revoked until it can be read")
	case kept != "":
		l.choose(ref, kept)
	}
}

func (l *loader) readClientAuthorities(listener *Listener, at *location) {
	ref := listener.TLS.GetClientCa()
	holdsNone := func(text string) bool { return !strings.Contains(certs.NormalizePEM(text), certificateOpening) }
	switch kept, revoked := l.readAccessSecret(ref, at, func() { l.readChain(ref, at) }, holdsNone); {
	case revoked:
		authority, err := unknownAuthority()
		if err != nil {
			l.refuse(at, "%v", err)
			return
		}
		l.substitute(ref, at, string(authority.CertPEM))
		listener.Policy.Unusable = "its clientCa cannot be read"
		l.tolerance.closed = append(l.tolerance.closed, listener)
		l.tolerance.tell(at, "the authorities are revoked, so the listener admits nobody until they can be read")
	case kept != "":
		l.substitute(ref, at, kept)
	}
}

// revoke takes out of the policies what lost secrets gave, which ends its open connections too.
func (l *loader) revoke() {
	for _, listener := range l.tolerance.closed {
		clear(listener.Policy.GetSubscriptions())
	}
	for _, d := range l.listeners {
		subscriptions := d.policy.GetSubscriptions()
		for name, usernames := range l.tolerance.revoked {
			if subscriptions[name] == nil {
				continue
			}
			left := proto.CloneOf(subscriptions[name])
			left.Credentials = slices.DeleteFunc(left.GetCredentials(), func(c *api.PolicyCredential) bool {
				return c.GetVerifier() != "" && slices.Contains(usernames, c.GetUsername())
			})
			subscriptions[name] = left
		}
	}
	if len(l.tolerance.closed) > 0 {
		l.attachProviders()
	}
}

// lackingOnlyPasswords names the subscriptions whose only mistakes are revoked passwords.
func (l *loader) lackingOnlyPasswords() map[string]bool {
	if len(l.tolerance.revoked) == 0 {
		return nil
	}
	lacking, otherwiseFaulty := map[string]bool{}, map[string]bool{}
	for _, places := range l.mistakes {
		for _, at := range places {
			if l.tolerance.revokedAt[at] {
				lacking[at.subscription().step] = true
			} else if at.subscription() != nil {
				otherwiseFaulty[at.subscription().step] = true
			}
		}
	}
	l.addUsernameRivals(otherwiseFaulty)
	l.addKeptIDRivals(otherwiseFaulty)
	for name := range otherwiseFaulty {
		delete(lacking, name)
	}
	return lacking
}
