package oidc

import (
	"context"
	"log/slog"
	"sync"

	"github.com/headgate/headgate/internal/safe"
)

// Keyring caches the keys of every provider that an open [Verifier] trusts, with one goroutine for each key endpoint.
type Keyring struct {
	ctx     context.Context
	log     *slog.Logger
	running safe.Group
	// OnWithdrawal is called when a provider may have withdrawn a key. Set it before Open.
	OnWithdrawal func()

	mutex   sync.Mutex
	sources map[keyEndpoint]*keySource
}

// NewKeyring returns a keyring that fetches until ctx ends.
func NewKeyring(ctx context.Context, log *slog.Logger) *Keyring {
	return &Keyring{ctx: ctx, log: log, OnWithdrawal: func() {}, sources: map[keyEndpoint]*keySource{}}
}

// Wait returns when the keyring's goroutines have ended, which they do with its context.
func (k *Keyring) Wait() { k.running.Wait() }

// Open starts to fetch the keys that trust needs. To keep keys through a change of policy, open the new verifier
// before closing the old.
func (k *Keyring) Open(trust Trust) *Verifier {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	v := &Verifier{keyring: k, byIssuer: map[string][]trustedProvider{}}
	for _, p := range trust {
		s := k.sources[p.endpoint]
		if s == nil {
			ctx, stop := context.WithCancel(k.ctx)
			s = newKeySource(p, k.log, k.OnWithdrawal)
			s.stop = stop
			k.sources[p.endpoint] = s
			k.running.Go(func() { s.loop.Run(ctx) })
		}
		s.users++
		v.byIssuer[p.Issuer] = append(v.byIssuer[p.Issuer], trustedProvider{p.Provider, s})
	}
	return v
}

// Close forgets the keys that no other verifier needs. Call it once. It does nothing on nil.
func (v *Verifier) Close() {
	if v == nil {
		return
	}
	k := v.keyring
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, providers := range v.byIssuer {
		for _, p := range providers {
			p.source.users--
			if p.source.users == 0 {
				p.source.stop()
				delete(k.sources, p.source.endpoint)
			}
		}
	}
}
