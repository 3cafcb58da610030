package config

import (
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
)

// passwordVariables lists the environment variables that contain a client's password and no secret that gateways need.
func passwordVariables(spec *api.Config) []string {
	passwords := map[string]bool{}
	for _, subscription := range spec.GetSubscriptions() {
		for _, credential := range subscription.GetCredentials() {
			if name := credential.GetPassword().GetEnv(); name != "" {
				passwords[name] = true
			}
		}
	}
	if len(passwords) == 0 {
		return nil
	}
	needed := map[string]*api.Secret{}
	secret.Gather(&api.Config{
		Clusters: spec.GetClusters(), Groups: spec.GetGroups(), VirtualTopics: spec.GetVirtualTopics(), IdentityProviders: spec.GetIdentityProviders(),
		Registries: spec.GetRegistries(),
	}, needed)
	for _, ref := range needed {
		delete(passwords, ref.GetEnv())
	}
	return sortedNames(passwords)
}
