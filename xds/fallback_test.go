package xds

import (
	"testing"
	"time"
)

func TestAnInvalidCertificateReplacesOnlyOneThatDoesNotWork(t *testing.T) {
	invalid, unusable, usable := &Resource{Version: "bad-0"}, &Resource{Version: "unusable"}, &Resource{Version: "usable"}
	s := &Snapshot{
		Secrets: map[string]*Resource{"secret": invalid}, Policies: map[string]*Resource{"policy": unusable},
		invalid: []invalidCertificate{{secret: "secret", policy: "policy", policyIfKept: usable}},
	}
	for current, want := range map[string]struct {
		kept  bool
		until time.Time
	}{
		"":          {},
		"good-2000": {kept: true, until: time.Unix(2000, 0)},
		"good-1000": {},
		"worse-0":   {},
		"bad-2000":  {}, // the same certificate, which no longer covers the listener's host
		"timeless":  {kept: true},
	} {
		own, until := s.KeepingCertificates(func(string) string { return current }, time.Unix(1000, 0))
		secret, policy := invalid.Version, unusable
		if want.kept {
			secret, policy = current, usable
		}
		if own.Secrets["secret"].Version != secret || own.Policies["policy"] != policy || !until.Equal(want.until) {
			t.Errorf("holding %q, it gets %q and %q until %s", current, own.Secrets["secret"].Version, own.Policies["policy"].Version, until)
		}
	}
}
