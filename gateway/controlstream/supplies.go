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

// maxRemembered bounds the outdated values that are known for one secret.
const maxRemembered = 64

// GroupSecrets is what the control planes have sent. Where they differ on a secret, it keeps to the newer value.
type GroupSecrets struct {
	changed func()

	mutex   sync.Mutex
	planes  map[string]*plane // by address
	secrets map[string]*held  // by name
}

// plane is one control plane's last word.
type plane struct {
	supply    *api.GroupState
	connected bool
}

func (p *plane) says(name, value string) bool {
	said := p.supply.GetSecrets()[name]
	return said != nil && string(said.GetValue()) == value
}

// held is the value in use.
type held struct {
	value   string
	written time.Time
	// outdated are the digests of the values that it has replaced or outranked.
	outdated [][sha256.Size]byte
}

func (h *held) outdate(value string) {
	if !h.isOutdated(value) {
		h.outdated = append(h.outdated[max(0, len(h.outdated)+1-maxRemembered):], sha256.Sum256([]byte(value)))
	}
}

func (h *held) isOutdated(value string) bool {
	return slices.Contains(h.outdated, sha256.Sum256([]byte(value)))
}

// NewGroupSecrets returns an empty store, which calls changed when a value or a list of listeners has.
func NewGroupSecrets(changed func()) *GroupSecrets {
	return &GroupSecrets{changed: changed, planes: map[string]*plane{}, secrets: map[string]*held{}}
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
	for _, p := range s.planes {
		if names := p.supply.GetListeners(); len(names) > 0 {
			lists = append(lists, names)
		}
	}
	return lists
}

// Gateways is the size of the group by the connected control plane that knows the most of it.
func (s *GroupSecrets) Gateways() (most int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, p := range s.planes {
		if p.connected {
			most = max(most, int(p.supply.GetGateways()))
		}
	}
	return most
}

// Forget drops the secrets that are neither used nor offered any more.
func (s *GroupSecrets) Forget(used func(name string) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.secrets, func(name string, _ *held) bool {
		for _, p := range s.planes {
			if p.supply.GetSecrets()[name] != nil {
				return false
			}
		}
		return !used(name)
	})
}

// Take notes what the control plane at an address now says.
func (s *GroupSecrets) Take(address string, supply *api.GroupState) {
	changed := s.take(address, supply)
	if changed {
		s.changed()
	}
}

func (s *GroupSecrets) take(address string, supply *api.GroupState) (changed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	before := s.planes[address]
	if before == nil {
		before = &plane{}
	}
	s.planes[address] = &plane{supply: supply, connected: true}
	changed = !slices.Equal(before.supply.GetListeners(), supply.GetListeners())
	for name, offer := range supply.GetSecrets() {
		changed = s.weigh(name, offer, before) || changed
	}
	return changed
}

// weigh takes a value that is new and was written later. Any other, such as one that is being rolled back to, has to
// wait until no control plane stands by the one in use.
func (s *GroupSecrets) weigh(name string, offer *api.SecretValue, before *plane) (taken bool) {
	h, value, written := s.secrets[name], string(offer.GetValue()), offer.GetWritten().AsTime()
	switch {
	case h == nil:
		s.secrets[name] = &held{value: value, written: written}
		return true
	case value == h.value:
		return false
	case (h.isOutdated(value) || !written.After(h.written)) && s.upheld(name, h.value, before.connected && before.says(name, h.value)):
		h.outdate(value)
		return false
	}
	h.outdate(h.value)
	h.value, h.written = value, written
	return true
}

// upheld counts a control plane that is down too, except against one that is seen to move on from the same value.
func (s *GroupSecrets) upheld(name, value string, movedOn bool) bool {
	for _, p := range s.planes {
		if p.says(name, value) && (p.connected || !movedOn) {
			return true
		}
	}
	return false
}

// lose notes that a line is down. The control plane's last word stands, unless its address has gone for good.
func (s *GroupSecrets) lose(address string, forGood bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if p := s.planes[address]; p != nil {
		p.connected = false
	}
	if forGood {
		delete(s.planes, address)
	}
}

// disputes describes each secret on which a connected control plane differs from the value in use.
func (s *GroupSecrets) disputes() (found []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for address, p := range s.planes {
		for name := range p.supply.GetSecrets() {
			if p.connected && !p.says(name, s.secrets[name].value) {
				found = append(found, fmt.Sprintf("the control plane at %s has another value of %s than the one in use", address, name))
			}
		}
	}
	slices.Sort(found)
	return found
}
