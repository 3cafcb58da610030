package config_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	mayBeTruncated = "was saved in place and may be cut short"
	suspended      = "    suspended: true\n"
)

func (w *watched) overwrite(text string) func() {
	return func() { w.write(w.t, "headgate.yaml", text) }
}

func TestASaveInPlaceThatLeavesOutARestrictionAtTheEndWaitsForARename(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, validConfig+suspended)
	w.rejects(`"subscriptions.acme.suspended"`, w.overwrite(validConfig))
	w.logsProblem(mayBeTruncated)

	// Nothing else that causes a load lets it through.
	w.rejects("not valid YAML", w.overwrite("clusters: ["))
	w.rejects(mayBeTruncated, func() {
		testbed.Must(t, os.Remove(w.path("headgate.yaml")))
		w.overwrite(validConfig)()
	})
	w.checkSubscription("acme", notAdmitted)

	w.loads(w.save(validConfig))
	w.checkSubscription("acme", "acme [orders] [orders] [] []")
}

// The signal reaches every watcher, so this test runs alone.
func TestSIGHUPAppliesASaveThatWaits(t *testing.T) {
	w := newFolder(t).watch(t, validConfig+suspended)
	w.rejects(mayBeTruncated, w.overwrite(validConfig))
	w.loads(func() { testbed.Must(t, syscall.Kill(os.Getpid(), syscall.SIGHUP)) })
	w.checkSubscription("acme", "acme [orders] [orders] [] []")
}

func TestAWriterThatClosesTheFileBetweenItsPartsWidensNothing(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, validConfig+suspended)
	w.overwrite(upTo(validConfig, "subscriptions:"))()
	w.await("the first part", func() bool { return len(w.latest.Load().Written.GetSubscriptions()) == 0 })
	w.rejects(mayBeTruncated, w.overwrite(validConfig))
	w.loads(w.overwrite(validConfig + suspended))
}

func TestWhatCountsAsLeavingOutTheEnd(t *testing.T) {
	t.Parallel()
	const (
		ranges = "    allowFrom:\n      - 192.0.2.0/24\n      - 10.0.0.0/16\n"
		last   = "  zeta:\n    consume: [orders]\n    credentials:\n      - username: zeta\n        password: {file: acme.password}\n"
		ends   = "        expires: 2040-01-01T00:00:00Z\n"
	)
	changed := strings.Replace(validConfig, "orders.v3", "orders.v4", 1)
	another := strings.Replace(last, "      - ", "      - {certificate: {dns: zeta}}\n      - ", 1)
	for _, c := range []struct{ name, before, after, lost string }{
		{"with a change elsewhere", validConfig + suspended, changed, "suspended"},
		{"before a comment", validConfig + suspended + "# end\n", validConfig, "suspended"},
		{"before a subscription", validConfig + suspended + omega, validConfig, "suspended"},
		{"with other line ends", validConfig + suspended, "\ufeff" + strings.ReplaceAll(validConfig, "\n", "\r\n"), "suspended"},
		{"a part of a range", validConfig + ranges, changed + strings.TrimSuffix(ranges, "6\n"), "allowFrom[]"},
		{"an expiry", validConfig + last + ends, validConfig + last, "credentials[].expires"},
		{"an expiry, after a new entry", validConfig + last + ends, validConfig + another, "credentials[].expires"},
		{"an expiry, with a new name", validConfig + last + ends, validConfig + strings.Replace(last, "username: zeta", "username: z2", 1), "expires"},
		{"a merge", validConfig + "    <<: {suspended: true}\n", validConfig, "<<"},

		{"a whole subscription", validConfig + omega, validConfig, ""},
		{"a whole subscription with its restrictions", validConfig + last + ends + suspended, validConfig, ""},
		{"one range of two", validConfig + ranges, validConfig + upTo(ranges, "      - 10"), ""},
		{"a range that is changed", validConfig + ranges, validConfig + strings.Replace(ranges, "/16", "/1", 1), ""},
		{"a value that is changed", validConfig + suspended, validConfig + "    suspended: false\n", ""},
		{"a restriction in the middle", validConfig + suspended + omega, validConfig + omega, ""},
		{"a new last credential", validConfig + last + ends, validConfig + last + ends + "      - {certificate: {dns: zeta}}\n", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newFolder(t).watch(t, c.before)
			if c.lost == "" {
				w.loads(w.overwrite(c.after))
			} else {
				w.rejects(c.lost+`" is missing from its end`, w.overwrite(c.after))
			}
		})
	}
}
