package fleet

import (
	"os"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/xds/ads"
)

// supplier works out each group's supply once for each configuration.
type supplier struct {
	server  *ads.Server
	started time.Time

	mutex  sync.Mutex
	groups map[string]supplied
}

type supplied struct {
	// outdated stands for the configuration, and keeps none of it in memory.
	outdated <-chan struct{}
	supply   *api.GroupState
	ledger   bool
}

// sized adds the number of gateways, by which they split the limits while their ledger is down.
func (s supplied) sized(gateways uint32) *api.GroupState {
	if !s.ledger {
		return s.supply
	}
	return &api.GroupState{Listeners: s.supply.GetListeners(), Secrets: s.supply.GetSecrets(), Gateways: gateways}
}

// of returns only what the group's own policies refer to, or nothing before the first configuration, and a channel that
// closes at the next.
func (s *supplier) of(group string) (supplied, <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	before := s.groups[group]
	loaded, outdated := s.server.Config()
	if loaded == nil || before.outdated == outdated {
		return before, outdated
	}
	supply, refs := &api.GroupState{Secrets: map[string]*api.SecretValue{}}, map[string]*api.Secret{}
	next := supplied{outdated: outdated, supply: supply}
	if found, err := loaded.Group(group); err == nil {
		next.ledger = found.Ledger != nil
		for _, listener := range found.Listeners {
			supply.Listeners = append(supply.Listeners, listener.Policy.GetListener())
			secret.Gather(listener.Policy, refs)
		}
	}
	for name, ref := range refs {
		// A file that is written again with the same value has become no newer.
		if value, known := loaded.Secret(ref), before.supply.GetSecrets()[name]; known != nil && value == string(known.GetValue()) {
			supply.Secrets[name] = known
		} else if value != "" {
			supply.Secrets[name] = &api.SecretValue{Value: []byte(value), Written: timestamppb.New(s.written(ref))}
		}
	}
	s.groups[group] = next
	return next, outdated
}

func (s *supplier) written(ref *api.Secret) time.Time {
	if info, err := os.Stat(ref.GetFile()); err == nil {
		return info.ModTime()
	}
	return s.started
}
