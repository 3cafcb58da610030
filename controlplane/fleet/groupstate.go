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

// groupStateCache computes each group's state once for each configuration.
type groupStateCache struct {
	server  *ads.Server
	started time.Time

	mutex  sync.Mutex
	groups map[string]cachedGroupState
}

type cachedGroupState struct {
	// outdated identifies the configuration without keeping it in memory.
	outdated <-chan struct{}
	state    *api.GroupState
	ledger   bool
}

// withSize adds the number of gateways, by which they split the limits while their ledger is down.
func (s cachedGroupState) withSize(gateways uint32) *api.GroupState {
	if !s.ledger {
		return s.state
	}
	return &api.GroupState{Listeners: s.state.GetListeners(), Secrets: s.state.GetSecrets(), Gateways: gateways}
}

// get returns a group's state, and a channel that closes at the next configuration. The state has only the secrets that the
// group's own policies refer to, and is empty before the first configuration.
func (s *groupStateCache) get(group string) (cachedGroupState, <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	before := s.groups[group]
	loaded, outdated := s.server.Config()
	if loaded == nil || before.outdated == outdated {
		return before, outdated
	}
	state := &api.GroupState{Secrets: map[string]*api.SecretValue{}}
	refs := map[string]*api.Secret{}
	next := cachedGroupState{outdated: outdated, state: state}
	if found, err := loaded.Group(group); err == nil {
		next.ledger = found.Ledger != nil
		for _, listener := range found.Listeners {
			state.Listeners = append(state.Listeners, listener.Policy.GetListener())
			secret.Gather(listener.Policy, refs)
		}
	}
	for name, ref := range refs {
		// A file that is rewritten with the same value keeps its old time.
		if value, known := loaded.Secret(ref), before.state.GetSecrets()[name]; known != nil && value == string(known.GetValue()) {
			state.Secrets[name] = known
		} else if value != "" {
			state.Secrets[name] = &api.SecretValue{Value: []byte(value), Written: timestamppb.New(s.written(ref))}
		}
	}
	s.groups[group] = next
	return next, outdated
}

func (s *groupStateCache) written(ref *api.Secret) time.Time {
	if info, err := os.Stat(ref.GetFile()); err == nil {
		return info.ModTime()
	}
	return s.started
}
