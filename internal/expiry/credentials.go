package expiry

import (
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
)

// OfCredentials returns an item for each credential that expires. Listeners share credentials, so those of one name count once.
func OfCredentials(policies []*api.Policy, nameOf func(subscription string, credential *api.PolicyCredential) string) (items []Item) {
	listed := map[string]bool{}
	for _, policy := range policies {
		for _, subscription := range slices.Sorted(maps.Keys(policy.GetSubscriptions())) {
			for _, credential := range policy.GetSubscriptions()[subscription].GetCredentials() {
				if credential.GetExpires() == nil {
					continue
				}
				name := nameOf(subscription, credential)
				if listed[name] {
					continue
				}
				listed[name] = true
				items = append(items, Item{
					Kind: Credential, Name: name, Subscription: subscription, Expires: credential.GetExpires().AsTime(), WarningPeriod: CredentialWarningPeriod,
				})
			}
		}
	}
	return items
}
