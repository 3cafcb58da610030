package config

import (
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
)

// lastGoodSecret is a damaged secret that grants no access, and whose last good value is served instead.
type lastGoodSecret struct {
	ref   *api.Secret
	from  secretSource // what ref named when it was read
	at    *location
	value string
}

// readOrUseLastGood runs check, which reads a secret that grants no access. If the secret has become missing or invalid, its last
// good value stays in use, so that it delays no other change. A new path has no such value, so its error is recorded as usual.
func (l *loader) readOrUseLastGood(ref *api.Secret, at *location, check func()) {
	found := l.captureErrors(check)
	if len(found) == 0 {
		return
	}
	value, usable := l.lastGoodValue(ref, check)
	if !usable {
		l.errors.merge(found)
		return
	}
	r := l.recovery
	r.tolerated.merge(found)
	r.noteOutcome(at, "its last good value stays in use")
	r.lastGood = append(r.lastGood, lastGoodSecret{ref, sourceOf(ref), at, value})
	if isTransient(l.secretCache[sourceOf(ref)].err) {
		r.scheduleReload(l.now.Add(secret.RevokeAfter))
	}
}

// lastGoodValue validates the previous value again, since it may have been read for a setting with other rules.
func (l *loader) lastGoodValue(ref *api.Secret, check func()) (value string, usable bool) {
	if l.recovery == nil || l.recovery.previous.secrets == nil {
		return "", false
	}
	from := sourceOf(ref)
	value, known := l.recovery.previous.lastGood[from]
	if !known {
		value, known = l.recovery.previous.secrets.values[from]
	}
	if !known {
		return "", false
	}
	// The cache entry is restored, because a password or an admin token that shares the file must still find it missing.
	present := l.secretCache[from]
	l.secretCache[from] = secretContent{text: value}
	found := l.captureErrors(check)
	l.secretCache[from] = present
	return value, len(found) == 0
}

// applyLastGoodSecrets must run after all reads, since each read of a file overwrites its value.
func (l *loader) applyLastGoodSecrets() (values map[secretSource]string) {
	values = map[secretSource]string{}
	for _, kept := range l.recovery.lastGood {
		from := kept.from
		values[from] = kept.value
		chosen, shared := l.recovery.selected[from]
		if shared {
			l.secrets.values[from] = chosen
			l.substitute(kept.ref, kept.at, kept.value)
		} else {
			l.secrets.values[from] = kept.value
		}
	}
	return values
}

// readCredential reads a secret with which the gateway authenticates to a server. The server defines its format, so that is not
// validated.
func (l *loader) readCredential(ref *api.Secret, at *location) {
	l.readOrUseLastGood(ref, at, func() { l.readGatewaySecret(ref, at) })
}

// readServerAuthorities reads the CA bundle with which the gateway verifies a server.
func (l *loader) readServerAuthorities(ref *api.Secret, at *location) {
	l.readOrUseLastGood(ref, at, func() { l.readChain(ref, at) })
}
