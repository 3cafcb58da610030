package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/api"
)

func environment(pairs map[string]string) func(string) string {
	return func(name string) string { return pairs[name] }
}

func TestTheDefaultsAreIBMs(t *testing.T) {
	var problems Problems
	s := compileSecurity(nil, location{problems: &problems})
	if s.CloseDelay != 8*time.Second || s.CloseJitter != 4*time.Second || s.PerSubscription != Unlimited || s.MaxRetries != Unlimited ||
		s.RetryBackoff != 0 || s.MaxRequestSize != 100<<20 || len(problems) > 0 {
		t.Errorf("%+v, %v", s, problems)
	}
}

func TestEveryNumberUnderSecurityIsASetting(t *testing.T) {
	fields := 0
	sections := (&api.Security{}).ProtoReflect().Descriptor().Fields()
	for i := range sections.Len() {
		fields += sections.Get(i).Message().Fields().Len()
	}
	if fields != len(Settings) {
		t.Errorf("%d fields, and %d settings", fields, len(Settings))
	}
}

func TestVariablesOverrideTheFileFieldByField(t *testing.T) {
	overrides, err := Overrides(environment(map[string]string{"CONNECTION_CLOSE_DELAY_MS": " 0\r\n", "AUTHN_MAX_RETRIES": ""}))
	file := &api.Security{Connection: &api.ConnectionSecurity{CloseDelayMs: new(int64(5)), CloseJitterMs: new(int64(6))}}
	got := MergeSecurity(nil, file, overrides)
	if err != nil || got.GetConnection().GetCloseDelayMs() != 0 || got.GetConnection().GetCloseJitterMs() != 6 || got.GetAuthentication() != nil {
		t.Errorf("%v, %v", got, err)
	}
}

func TestABadVariableIsNamed(t *testing.T) {
	for _, setting := range Settings {
		for _, value := range []string{"8s", "-2", "1.5", "99999999999999999999", `"5"`} {
			if setting.Variable == "" {
				continue
			}
			if _, err := Overrides(environment(map[string]string{setting.Variable: value})); err == nil || !strings.Contains(err.Error(), setting.Variable) {
				t.Errorf("%s=%s: %v", setting.Variable, value, err)
			}
		}
	}
}
