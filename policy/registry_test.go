package policy_test

import (
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

func TestOnlyWholeNumbersFromOneAndLatestAreVersions(t *testing.T) {
	for written, want := range map[string]int{"": policy.Latest, "latest": policy.Latest, "1": 1, "010": 10, "2147483647": 2147483647} {
		spec := &api.Schema{Subject: "s", Version: written}
		if problems := policy.CheckSchema(spec, policy.Produce); len(problems) > 0 || policy.SchemaVersion(spec) != want {
			t.Errorf("%q is %d, with %v", written, policy.SchemaVersion(spec), problems)
		}
	}
	for _, written := range []string{"0", "-1", "+1", "1.0", "v1", "Latest", "2147483648"} {
		if len(policy.CheckSchema(&api.Schema{Subject: "s", Version: written}, policy.Produce)) != 1 {
			t.Errorf("%q is taken for a version", written)
		}
	}
}
