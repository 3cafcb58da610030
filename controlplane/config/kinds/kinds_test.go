package kinds_test

import (
	"slices"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/kinds"
)

func TestEverySectionOfAFileHasAKind(t *testing.T) {
	sections := new(api.Config).ProtoReflect().Descriptor().Fields()
	for i := range sections.Len() {
		name := sections.Get(i).JSONName()
		if !slices.ContainsFunc(kinds.All, func(k *kinds.Kind) bool { return k.Section == name }) {
			t.Errorf("no kind stands for %s", name)
		}
	}
}

func TestAKindsExtrasExistAndShadowNoSetting(t *testing.T) {
	extras := new(api.ResourceSettings).ProtoReflect().Descriptor().Fields()
	for _, kind := range kinds.All {
		for _, name := range kind.Extras {
			if extras.ByJSONName(name) == nil || kind.Entry().Fields().ByJSONName(name) != nil {
				t.Errorf("%s cannot have the extra %s", kind.Name, name)
			}
		}
	}
}
