package config

import (
	"maps"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
)

// tolerance lets a load that is to be served go on past a bad certificate or a lost secret. A load that only checks
// has none, and every such fault is a mistake.
type tolerance struct {
	last served
	// mayLack reports whether a secret at that place may be missing although no earlier load has read it. In a
	// changed file that is more likely a mistyped path, and refusing the change harms nobody.
	mayLack func(*location) bool

	tolerated findings // the mistakes that were let pass
	outcomes  findings // what is done about them
	recheckAt time.Time

	// chosen are the values of the key pairs and access secrets that are to be served.
	chosen        map[source]string
	keyPairs      map[string]keyPair // by setting
	accessSecrets map[source]accessSecret
	kept          []keptSecret
	// revoked are the usernames whose passwords are lost, by subscription.
	revoked   map[string][]string
	revokedAt map[*location]bool // where those passwords stand
	closed    []*Listener        // whose clients' authorities are revoked
}

func newTolerance(last served, mayLack func(*location) bool) *tolerance {
	return &tolerance{
		last: last, mayLack: mayLack, tolerated: findings{}, outcomes: findings{},
		chosen: map[source]string{}, keyPairs: map[string]keyPair{}, accessSecrets: map[source]accessSecret{},
		revoked: map[string][]string{}, revokedAt: map[*location]bool{},
	}
}

// collect returns the mistakes that check finds, and does not record them.
func (r *report) collect(check func()) findings {
	others := r.mistakes
	r.mistakes = findings{}
	check()
	found := r.mistakes
	r.mistakes = others
	return found
}

func (f findings) merge(more findings) {
	for key, places := range more {
		f[key] = append(f[key], places...)
	}
}

func (t *tolerance) tell(at *location, outcome string) { t.outcomes.add(at.position(), at, outcome) }

// recheck asks for another load at a moment when time alone changes the result.
func (t *tolerance) recheck(moment time.Time) {
	if t.recheckAt.IsZero() || moment.Before(t.recheckAt) {
		t.recheckAt = moment
	}
}

func (l *loader) choose(ref *api.Secret, value string) {
	l.secrets.values[sourceOf(ref)] = value
	l.tolerance.chosen[sourceOf(ref)] = value
}

// substitute serves a value in place of the one that ref names. It renames ref, since other settings may use that file.
func (l *loader) substitute(ref *api.Secret, at *location, value string) {
	ref.Source = &api.Secret_File{File: "substitute:" + at.setting()}
	l.fetched[sourceOf(ref)] = fetched{text: value}
	l.choose(ref, value)
}

// keepOtherSecrets gives every secret but the chosen ones the value that it last had, whatever is wrong with it now.
func (l *loader) keepOtherSecrets() {
	l.secrets.values = maps.Clone(l.tolerance.last.secrets.values)
	maps.Copy(l.secrets.values, l.tolerance.chosen)
	maps.DeleteFunc(l.mistakes, func(_ finding, places []*location) bool {
		return !slices.ContainsFunc(places, func(at *location) bool { return at.subscription() != nil || slices.Contains(l.orphans, at) })
	})
}

// serve finishes a load in which only subscriptions have mistakes, and returns what the next must know of it.
func (l *loader) serve(faulty map[string]bool) (*Config, served) {
	t := l.tolerance
	kept := l.serveKeptSecrets()
	known := deriveVerifiers(l.passwords, t.last.verifiers)
	l.holdBack(faulty, t.last)
	// What is revoked is remembered, so that it can come back with its file.
	remembered := l.served(known)
	remembered.kept = kept
	l.revoke()
	loaded := l.config()
	loaded.HeldBack, loaded.Partial, loaded.RecheckAt = sortedNames(faulty), len(t.tolerated) > 0, t.recheckAt
	return loaded, remembered
}
