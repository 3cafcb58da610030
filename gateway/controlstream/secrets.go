package controlstream

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
)

// maxOutdatedValues bounds the outdated values that are known for one secret.
const maxOutdatedValues = 64

// GroupSecrets is what the control planes have sent. If they disagree on a secret, it uses the newer value.
type GroupSecrets struct {
	changed func()

	mutex         sync.Mutex
	controlPlanes map[string]*controlPlane  // by address
	secrets       map[string]*currentSecret // by name
}

// controlPlane is the last state that one control plane sent.
type controlPlane struct {
	state     *api.GroupState
	connected bool
}

func (p *controlPlane) offers(name, value string) bool {
	offered := p.state.GetSecrets()[name]
	return offered != nil && string(offered.GetValue()) == value
}

// currentSecret is the value in use.
type currentSecret struct {
	value   string
	written time.Time
	// outdated has the digests of the values that this one has replaced or been preferred to.
	outdated [][sha256.Size]byte
}

func (h *currentSecret) markOutdated(value string) {
	if !h.isOutdated(value) {
		h.outdated = append(h.outdated[max(0, len(h.outdated)+1-maxOutdatedValues):], sha256.Sum256([]byte(value)))
	}
}

func (h *currentSecret) isOutdated(value string) bool {
	return slices.Contains(h.outdated, sha256.Sum256([]byte(value)))
}

// NewGroupSecrets returns an empty store, which calls changed when a secret or a list of listeners changes.
func NewGroupSecrets(changed func()) *GroupSecrets {
	return &GroupSecrets{changed: changed, controlPlanes: map[string]*controlPlane{}, secrets: map[string]*currentSecret{}}
}

// Read is a [secret.Reader].
func (s *GroupSecrets) Read(ref *api.Secret) (string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if h := s.secrets[secret.Name(ref)]; h != nil {
		return h.value, nil
	}
	return "", fmt.Errorf("no control plane has sent %s", secret.Name(ref))
}

// Listeners returns each control plane's list of the group's listeners, unless that is empty.
func (s *GroupSecrets) Listeners() (lists [][]string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, p := range s.controlPlanes {
		if names := p.state.GetListeners(); len(names) > 0 {
			lists = append(lists, names)
		}
	}
	return lists
}

// Gateways returns the largest group size that a connected control plane reports.
func (s *GroupSecrets) Gateways() (most int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, p := range s.controlPlanes {
		if p.connected {
			most = max(most, int(p.state.GetGateways()))
		}
	}
	return most
}

// Forget drops the secrets that are neither used nor offered any more.
func (s *GroupSecrets) Forget(used func(name string) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.secrets, func(name string, _ *currentSecret) bool {
		for _, p := range s.controlPlanes {
			if p.state.GetSecrets()[name] != nil {
				return false
			}
		}
		return !used(name)
	})
}

// Update records the state that the control plane at an address has sent.
func (s *GroupSecrets) Update(address string, state *api.GroupState) {
	changed := s.store(address, state)
	if changed {
		s.changed()
	}
}

func (s *GroupSecrets) store(address string, state *api.GroupState) (changed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	before := s.controlPlanes[address]
	if before == nil {
		before = &controlPlane{}
	}
	s.controlPlanes[address] = &controlPlane{state: state, connected: true}
	changed = !slices.Equal(before.state.GetListeners(), state.GetListeners())
	for name, offer := range state.GetSecrets() {
		changed = s.considerOffer(name, offer, before) || changed
	}
	return changed
}

// considerOffer accepts a value that is new and was written later. Any other value, as in a rollback, is accepted only when no
// control plane offers the current one any more.
func (s *GroupSecrets) considerOffer(name string, offer *api.SecretValue, before *controlPlane) (taken bool) {
	h, value, written := s.secrets[name], string(offer.GetValue()), offer.GetWritten().AsTime()
	switch {
	case h == nil:
		s.secrets[name] = &currentSecret{value: value, written: written}
		return true
	case value == h.value:
		return false
	case (h.isOutdated(value) || !written.After(h.written)) && s.stillOffered(name, h.value, before.connected && before.offers(name, h.value)):
		h.markOutdated(value)
		return false
	}
	h.markOutdated(h.value)
	h.value, h.written = value, written
	return true
}

// stillOffered reports whether any control plane offers the value. Disconnected ones count too, unless the sender has just
// replaced that same value while it was connected.
func (s *GroupSecrets) stillOffered(name, value string, replacedBySender bool) bool {
	for _, p := range s.controlPlanes {
		if p.offers(name, value) && (p.connected || !replacedBySender) {
			return true
		}
	}
	return false
}

// disconnect records that a stream is down. The control plane's last state is kept, unless its address has been removed.
func (s *GroupSecrets) disconnect(address string, removed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if p := s.controlPlanes[address]; p != nil {
		p.connected = false
	}
	if removed {
		delete(s.controlPlanes, address)
	}
}

// conflicts describes each secret on which a connected control plane differs from the value in use.
func (s *GroupSecrets) conflicts() (found []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for address, p := range s.controlPlanes {
		for name := range p.state.GetSecrets() {
			if p.connected && !p.offers(name, s.secrets[name].value) {
				found = append(found, fmt.Sprintf("the control plane at %s has another value of %s than the one in use", address, name))
			}
		}
	}
	slices.Sort(found)
	return found
}
