package main

import (
	"os"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

// shape is the part of a schema that decides what the API server does with a null.
type shape struct {
	Nullable   bool
	Required   []string
	Properties map[string]*shape
	Items      *shape
	Entries    *shape `yaml:"additionalProperties"`
}

// dropped lists the keys that the API server would silently remove if they had no value.
func (s *shape) dropped(path string) (paths []string) {
	if s == nil {
		return nil
	}
	for name, inner := range s.Properties {
		if !inner.Nullable && !slices.Contains(s.Required, name) {
			paths = append(paths, path+"."+name)
		}
		paths = append(paths, inner.dropped(path+"."+name)...)
	}
	if s.Entries != nil && !s.Entries.Nullable {
		paths = append(paths, path+".*")
	}
	return slices.Concat(paths, s.Items.dropped(path+"[]"), s.Entries.dropped(path+".*"))
}

func TestTheAPIServerDropsNoKeyThatHasNoValue(t *testing.T) {
	for _, kind := range kinds.All {
		var crd struct {
			Spec struct {
				Versions []struct{ Schema map[string]shape }
			}
		}
		if err := yaml.Unmarshal(must(os.ReadFile("../../../deploy/helm/headgate/crds/"+kind.Plural+".yaml")), &crd); err != nil {
			t.Fatal(err)
		}
		spec := crd.Spec.Versions[0].Schema["openAPIV3Schema"].Properties["spec"]
		if dropped := spec.dropped("spec"); len(dropped) > 0 || len(spec.Properties) == 0 {
			t.Errorf("of a %s's %d settings it drops %v", kind.Name, len(spec.Properties), dropped)
		}
	}
}
