package config

import (
	"crypto/sha256"
	"runtime"
	"sync"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// verifiers caches the verifiers of one load. The key is a digest of the username and password, so that no password outlives its
// load.
type verifiers map[[sha256.Size]byte]string

// deriveVerifiers gives each credential the verifier of its password. It hashes those that are not cached, on every core.
func deriveVerifiers(passwords map[*api.PolicyCredential]string, known verifiers) verifiers {
	digest := func(credential *api.PolicyCredential) [sha256.Size]byte {
		username := sha256.Sum256([]byte(credential.GetUsername()))
		return sha256.Sum256(append(username[:], passwords[credential]...))
	}
	queue := make(chan *api.PolicyCredential)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for credential := range queue {
				credential.Verifier = policy.NewVerifier(credential.GetUsername(), passwords[credential]).String()
			}
		})
	}
	for credential := range passwords {
		credential.Verifier = known[digest(credential)]
		if credential.GetVerifier() == "" {
			queue <- credential
		}
	}
	close(queue)
	workers.Wait()
	derived := make(verifiers, len(passwords))
	for credential := range passwords {
		derived[digest(credential)] = credential.GetVerifier()
	}
	return derived
}
