package config

import (
	"maps"

	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/headgate/headgate/api"
)

// passwordVariables lists the environment variables that hold a client's password and none of the gateways' own secrets.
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
	needed := variablesIn(&api.Config{
		Clusters: spec.GetClusters(), Groups: spec.GetGroups(), VirtualTopics: spec.GetVirtualTopics(), IdentityProviders: spec.GetIdentityProviders(),
		Registries: spec.GetRegistries(),
	})
	maps.DeleteFunc(passwords, func(name string, _ bool) bool { return needed[name] })
	return sortedNames(passwords)
}

func variablesIn(part *api.Config) map[string]bool {
	names := map[string]bool{}
	// The walk fails only when its visitor does.
	_ = protorange.Range(part.ProtoReflect(), func(path protopath.Values) error {
		if last := path.Index(-1); last.Step.Kind() == protopath.FieldAccessStep && last.Step.FieldDescriptor().FullName() == "headgate.v1.Secret.env" {
			names[last.Value.String()] = true
		}
		return nil
	})
	return names
}
