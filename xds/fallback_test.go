package xds

import (
	"testing"
	"time"
)

func TestAFaultyCertificateReplacesOnlyOneThatDoesNotWork(t *testing.T) {
	faulty, unusable, usable := &Resource{Version: "bad-0"}, &Resource{Version: "unusable"}, &Resource{Version: "usable"}
	s := &Snapshot{
		Secrets: map[string]*Resource{"secret": faulty}, Policies: map[string]*Resource{"policy": unusable},
		faulty: []faultyCertificate{{secret: "secret", policy: "policy", policyIfKept: usable}},
	}
	for held, want := range map[string]struct {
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
		own, until := s.KeepingCertificates(func(string) string { return held }, time.Unix(1000, 0))
		secret, policy := faulty.Version, unusable
		if want.kept {
			secret, policy = held, usable
		}
		if own.Secrets["secret"].Version != secret || own.Policies["policy"] != policy || !until.Equal(want.until) {
			t.Errorf("holding %q, it gets %q and %q until %s", held, own.Secrets["secret"].Version, own.Policies["policy"].Version, until)
		}
	}
}
