package config

import "slices"

// subscription returns the subscription that contains this location, or nil.
func (loc *location) subscription() *location {
	for ; loc.parent != nil && loc.parent.parent != nil; loc = loc.parent {
		if loc.parent.step == "subscriptions" && loc.parent.parent.parent == nil {
			return loc
		}
	}
	return nil
}

// invalidSubscriptions returns the subscriptions that have an error. It reports false if there is an error outside any
// subscription.
func (l *loader) invalidSubscriptions() (invalid map[string]bool, onlySubscriptions bool) {
	invalid = map[string]bool{}
	for _, locations := range l.errors {
		for _, at := range locations {
			if slices.Contains(l.missingSubscriptions, at) {
				continue // Deleting that subscription is a revocation, which must apply.
			}
			if at.subscription() == nil {
				return nil, false
			}
			invalid[at.subscription().step] = true
		}
	}
	if len(invalid) > 0 {
		// A conflict is reported on only one of the two subscriptions, and the other may be the one that is wrong.
		l.addUsernameConflicts(invalid)
		l.addKeptIDConflicts(invalid)
	}
	return invalid, true
}

func (l *loader) addUsernameConflicts(invalid map[string]bool) {
	owners := map[string]string{}
	for name, spec := range l.spec.GetSubscriptions() {
		for _, credential := range spec.GetCredentials() {
			if other, taken := owners[CredentialName(credential)]; taken {
				invalid[name] = true
				invalid[other] = true
			}
			owners[CredentialName(credential)] = name
		}
	}
}

// addKeptIDConflicts marks both sides of every overlap between the keepIds of two subscriptions on one cluster.
func (l *loader) addKeptIDConflicts(invalid map[string]bool) {
	for _, onCluster := range l.keptIDsByCluster() {
		owners := keptIDOwners(onCluster)
		for id, names := range owners {
			for _, wider := range coveringEntries(id) {
				widerOwners := owners[wider]
				sameSoleOwner := len(names) == 1 && slices.Equal(names, widerOwners)
				if len(widerOwners) == 0 || sameSoleOwner {
					continue
				}
				// If several subscriptions have the wider entry, the iteration for that entry marks them all.
				invalid[widerOwners[0]] = true
				for _, name := range names {
					invalid[name] = true
				}
			}
		}
	}
}

// keptIDOwners maps each valid keepIds entry to the subscriptions that have it, each listed once.
func keptIDOwners(onCluster subscriptions) map[string][]string {
	owners := map[string][]string{}
	for name, subscription := range onCluster {
		for _, id := range subscription.GetKeepIds() {
			names := owners[id]
			alreadyListed := len(names) > 0 && names[len(names)-1] == name
			if isValidKeptID(id) && !alreadyListed {
				owners[id] = append(names, name)
			}
		}
	}
	return owners
}
