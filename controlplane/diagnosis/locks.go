package diagnosis

import (
	"cmp"
	"slices"
	"strings"
)

func (e activity) isLocked(username string) bool {
	return slices.ContainsFunc(e.locks, func(l lock) bool { return l.GetUsername() == username })
}

// findLockCauses finds each locked username's last failure before its lock. All later ones have the reason "locked".
func (e activity) findLockCauses() map[string]event {
	causes := map[string]event{}
	for _, one := range slices.Backward(e.events) {
		if one.GetEvent() == eventAuthenticationFailed && one.GetReason() != "locked" && e.isLocked(one.GetUsername()) {
			causes[one.GetUsername()] = one
		}
	}
	return causes
}

// causedLock reports whether a failure led to a current lock. It counts as ongoing while the lock lasts, since the lock hides any
// repeat.
func (e activity) causedLock(one event) bool {
	cause, found := e.lockCauses[one.GetUsername()]
	return found && one.GetEvent() == eventAuthenticationFailed && cause.GetReason() == one.GetReason() && cause.last.Sub(one.last) <= FreshFor
}

// locksOfSeenUsernames keeps the locks that concern a range's events and clients. With none of those, any lock may.
func locksOfSeenUsernames(e activity) []lock {
	usernames := map[string]bool{}
	for _, one := range e.events {
		usernames[one.GetUsername()] = true
	}
	for _, one := range e.clients {
		usernames[one.GetUsername()] = true
	}
	return filter(e.locks, func(l lock) bool { return len(usernames) == 0 || usernames[l.GetUsername()] })
}

// lockFindings has one for each username that is locked on any gateway.
func (s *Snapshot) lockFindings(e activity) (findings []Finding) {
	locks := slices.SortedStableFunc(slices.Values(e.locks), func(a, b lock) int {
		return cmp.Or(strings.Compare(a.GetUsername(), b.GetUsername()), b.GetUntil().AsTime().Compare(a.GetUntil().AsTime()))
	})
	for i, l := range locks {
		if i == 0 || l.GetUsername() != locks[i-1].GetUsername() {
			findings = append(findings, Finding{
				Level: Bad, Kind: Locked, Title: "Locked for another " + Span(l.GetUntil().AsTime().Sub(s.Now)), Username: l.GetUsername(),
				Advice: s.lockAdvice(l.GetUsername(), e), Command: &Command{Name: "unlock", Argument: l.GetUsername()},
			})
		}
		f := &findings[len(findings)-1]
		f.Gateways = append(f.Gateways, l.gateway)
	}
	return findings
}

func (s *Snapshot) lockAdvice(username string, e activity) string {
	const begin = "Too many attempts to authenticate failed in a row"
	cause, found := e.lockCauses[username]
	switch {
	case !found:
		return begin + ". Find the client that fails; then wait, or end the lock:"
	case cause.GetReason() == "wrong_password":
		return begin + ". Find the client that has the wrong password; then wait, or end the lock:"
	}
	because := begin + " (" + lowerFirst(explain(cause.GetEvent(), cause.GetReason()).title) + "). "
	if s.resolution(cause, e) != "" {
		return because + "That has been corrected. Wait, or end the lock:"
	}
	return because + "Correct that first; then wait, or end the lock:"
}
