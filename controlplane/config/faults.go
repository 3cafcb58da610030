package config

import "slices"

// subscription returns the subscription that a place lies in, or nil.
func (p *location) subscription() *location {
	for ; p.parent != nil && p.parent.parent != nil; p = p.parent {
		if p.parent.step == "subscriptions" && p.parent.parent.parent == nil {
			return p
		}
	}
	return nil
}

// faultySubscriptions names the subscriptions that have a mistake. It reports false if there is one anywhere else.
func (l *loader) faultySubscriptions() (faulty map[string]bool, confined bool) {
	faulty = map[string]bool{}
	for _, places := range l.mistakes {
		for _, at := range places {
			if slices.Contains(l.orphans, at) {
				continue // deleting that subscription is a revocation
			}
			if at.subscription() == nil {
				return nil, false
			}
			faulty[at.subscription().step] = true
		}
	}
	if len(faulty) > 0 {
		// A clash is reported on one side, and it may be the other that is reaching for what is not its own.
		l.addUsernameRivals(faulty)
		l.addKeptIDRivals(faulty)
	}
	return faulty, true
}

func (l *loader) addUsernameRivals(faulty map[string]bool) {
	owners := map[string]string{}
	for name, spec := range l.spec.GetSubscriptions() {
		for _, credential := range spec.GetCredentials() {
			if other, taken := owners[CredentialName(credential)]; taken {
				faulty[name], faulty[other] = true, true
			}
			owners[CredentialName(credential)] = name
		}
	}
}

func (l *loader) addKeptIDRivals(faulty map[string]bool) {
	for _, together := range l.keptIDsByCluster() {
		owners := map[string][]string{}
		for name, subscription := range together {
			for _, id := range subscription.GetKeepIds() {
				if names := owners[id]; mayKeep(id) && (len(names) == 0 || names[len(names)-1] != name) {
					owners[id] = append(owners[id], name)
				}
			}
		}
		for id, names := range owners {
			for _, wide := range covering(id) {
				// Where several own the wider entry, its own turn finds them all.
				if rivals := owners[wide]; len(rivals) > 0 && (len(rivals) > 1 || len(names) > 1 || rivals[0] != names[0]) {
					faulty[rivals[0]] = true
					for _, name := range names {
						faulty[name] = true
					}
				}
			}
		}
	}
}
