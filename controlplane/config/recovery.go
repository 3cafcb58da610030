package config

import (
	"maps"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
)

// recovery lets a load that will be served continue after a bad certificate or a missing secret. A load that only validates has
// none, and treats each such problem as an error.
type recovery struct {
	previous loadState
	// mayBeMissing reports whether the secret at that location may be missing although no earlier load has read it. In a changed
	// file that is more likely a mistyped path, and rejecting the change does no harm.
	mayBeMissing func(*location) bool

	tolerated findings // the errors that did not stop the load
	outcomes  findings // what was done about each, for the operator
	recheckAt time.Time

	// selected are the values of the key pairs and access secrets that are to be served.
	selected      map[secretSource]string
	keyPairs      map[string]keyPair // by setting
	accessSecrets map[secretSource]accessSecret
	lastGood      []lastGoodSecret
	// revoked are the usernames whose passwords are lost, by subscription.
	revoked         map[string][]string
	revokedAt       map[*location]bool // the locations of those passwords
	closedListeners []*Listener        // the listeners whose clientCa is revoked
}

func newRecovery(last loadState, mayBeMissing func(*location) bool) *recovery {
	return &recovery{
		previous: last, mayBeMissing: mayBeMissing, tolerated: findings{}, outcomes: findings{},
		selected: map[secretSource]string{}, keyPairs: map[string]keyPair{}, accessSecrets: map[secretSource]accessSecret{},
		revoked: map[string][]string{}, revokedAt: map[*location]bool{},
	}
}

// captureErrors returns the errors that check finds, and does not record them.
func (r *report) captureErrors(check func()) findings {
	others := r.errors
	r.errors = findings{}
	check()
	found := r.errors
	r.errors = others
	return found
}

func (f findings) merge(more findings) {
	for key, locations := range more {
		f[key] = append(f[key], locations...)
	}
}

func (r *recovery) noteOutcome(at *location, outcome string) {
	r.outcomes.add(at.position(), at, outcome)
}

// scheduleReload asks for another load at a time when the result will change although the files have not.
func (r *recovery) scheduleReload(moment time.Time) {
	if r.recheckAt.IsZero() || moment.Before(r.recheckAt) {
		r.recheckAt = moment
	}
}

func (l *loader) selectValue(ref *api.Secret, value string) {
	l.secrets.values[sourceOf(ref)] = value
	l.recovery.selected[sourceOf(ref)] = value
}

// substitute serves a value instead of the one that ref names. It points ref at a new name, since other settings may use the same
// file.
func (l *loader) substitute(ref *api.Secret, at *location, value string) {
	ref.Source = &api.Secret_File{File: "substitute:" + at.settingPath()}
	l.secretCache[sourceOf(ref)] = secretContent{text: value}
	l.selectValue(ref, value)
}

// keepOtherSecrets gives every secret but the selected ones its previous value, and drops the errors outside subscriptions.
func (l *loader) keepOtherSecrets() {
	l.secrets.values = maps.Clone(l.recovery.previous.secrets.values)
	maps.Copy(l.secrets.values, l.recovery.selected)
	maps.DeleteFunc(l.errors, func(_ finding, locations []*location) bool {
		return !slices.ContainsFunc(locations, func(at *location) bool {
			return at.subscription() != nil || slices.Contains(l.missingSubscriptions, at)
		})
	})
}

// finish completes a load in which only subscriptions have errors, and returns the state for the next load.
func (l *loader) finish(invalid map[string]bool) (*Config, loadState) {
	r := l.recovery
	kept := l.applyLastGoodSecrets()
	known := deriveVerifiers(l.passwords, r.previous.verifiers)
	l.holdBack(invalid, r.previous)
	// The state is saved before revoking, so that access can be restored when the secret's file returns.
	remembered := l.saveState(known)
	remembered.lastGood = kept
	l.revoke()
	loaded := l.config()
	loaded.HeldBack = sortedNames(invalid)
	loaded.Partial = len(r.tolerated) > 0
	loaded.RecheckAt = r.recheckAt
	return loaded, remembered
}
