package config

import (
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
)

// keptSecret is a secret that grants no access, and whose last good value is to serve.
type keptSecret struct {
	ref   *api.Secret
	from  source // what ref named when it was read
	at    *location
	value string
}

// readOrKeep runs check, which reads a secret that grants no access. If that has gone or turned bad, the value in force
// stays, so that it delays no other change. A path that is new has no such value, and its fault is a mistake.
func (l *loader) readOrKeep(ref *api.Secret, at *location, check func()) {
	found := l.collect(check)
	if len(found) == 0 {
		return
	}
	value, usable := l.lastGoodValue(ref, check)
	if !usable {
		l.mistakes.merge(found)
		return
	}
	t := l.tolerance
	t.tolerated.merge(found)
	t.tell(at, "its last good value stays in use")
	t.kept = append(t.kept, keptSecret{ref, sourceOf(ref), at, value})
	if mayPass(l.fetched[sourceOf(ref)].err) {
		t.recheck(l.now.Add(secret.RevokeAfter))
	}
}

// lastGoodValue checks the value in force again, since it may have been read for a setting with other rules.
func (l *loader) lastGoodValue(ref *api.Secret, check func()) (value string, usable bool) {
	if l.tolerance == nil || l.tolerance.last.secrets == nil {
		return "", false
	}
	from := sourceOf(ref)
	value, known := l.tolerance.last.kept[from]
	if !known {
		value, known = l.tolerance.last.secrets.values[from]
	}
	if !known {
		return "", false
	}
	// A password or an admin token that shares the file must still find it lost.
	present := l.fetched[from]
	l.fetched[from] = fetched{text: value}
	found := l.collect(check)
	l.fetched[from] = present
	return value, len(found) == 0
}

// serveKeptSecrets comes after all reads, since each read of a file sets its value.
func (l *loader) serveKeptSecrets() (values map[source]string) {
	values = map[source]string{}
	for _, kept := range l.tolerance.kept {
		from := kept.from
		values[from] = kept.value
		chosen, shared := l.tolerance.chosen[from]
		if shared {
			l.secrets.values[from] = chosen
			l.substitute(kept.ref, kept.at, kept.value)
		} else {
			l.secrets.values[from] = kept.value
		}
	}
	return values
}

// readCredential reads what the gateway shows to a server. The server chose it, so its form is not checked.
func (l *loader) readCredential(ref *api.Secret, at *location) {
	l.readOrKeep(ref, at, func() { l.read(ref, at) })
}

// readServerAuthorities reads the bundle against which the gateway checks a server.
func (l *loader) readServerAuthorities(ref *api.Secret, at *location) {
	l.readOrKeep(ref, at, func() { l.readChain(ref, at) })
}
