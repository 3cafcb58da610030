package config_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	waits     = "was saved in place and may be cut short"
	suspended = "    suspended: true\n"
)

func (w *watched) overwrite(text string) func() {
	return func() { w.write(w.t, "headgate.yaml", text) }
}

func TestASaveInPlaceThatLeavesOutARestrictionAtTheEndWaitsForARename(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, sound+suspended)
	w.refuses(`"subscriptions.acme.suspended"`, w.overwrite(sound))
	w.says(waits)

	// Nothing else that causes a load lets it through.
	w.refuses("not valid YAML", w.overwrite("clusters: ["))
	w.refuses(waits, func() {
		testbed.Must(t, os.Remove(w.path("headgate.yaml")))
		w.overwrite(sound)()
	})
	w.gives("acme", nowhere)

	w.loads(w.save(sound))
	w.gives("acme", "acme [orders] [orders] [] []")
}

// The signal reaches every watcher, so this test runs alone.
func TestSIGHUPAppliesASaveThatWaits(t *testing.T) {
	w := newFolder(t).watch(t, sound+suspended)
	w.refuses(waits, w.overwrite(sound))
	w.loads(func() { testbed.Must(t, syscall.Kill(os.Getpid(), syscall.SIGHUP)) })
	w.gives("acme", "acme [orders] [orders] [] []")
}

func TestAWriterThatClosesTheFileBetweenItsPartsWidensNothing(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, sound+suspended)
	w.overwrite(upTo(sound, "subscriptions:"))()
	w.await("the first part", func() bool { return len(w.latest.Load().Written.GetSubscriptions()) == 0 })
	w.refuses(waits, w.overwrite(sound))
	w.loads(w.overwrite(sound + suspended))
}

func TestWhatCountsAsLeavingOutTheEnd(t *testing.T) {
	t.Parallel()
	const (
		ranges = "    allowFrom:\n      - 192.0.2.0/24\n      - 10.0.0.0/16\n"
		last   = "  zeta:\n    consume: [orders]\n    credentials:\n      - username: zeta\n        password: {file: acme.password}\n"
		ends   = "        expires: 2040-01-01T00:00:00Z\n"
	)
	changed := strings.Replace(sound, "orders.v3", "orders.v4", 1)
	another := strings.Replace(last, "      - ", "      - {certificate: {dns: zeta}}\n      - ", 1)
	for _, c := range []struct{ name, before, after, lost string }{
		{"with a change elsewhere", sound + suspended, changed, "suspended"},
		{"before a comment", sound + suspended + "# end\n", sound, "suspended"},
		{"before a subscription", sound + suspended + omega, sound, "suspended"},
		{"with other line ends", sound + suspended, "\ufeff" + strings.ReplaceAll(sound, "\n", "\r\n"), "suspended"},
		{"a part of a range", sound + ranges, changed + strings.TrimSuffix(ranges, "6\n"), "allowFrom[]"},
		{"an expiry", sound + last + ends, sound + last, "credentials[].expires"},
		{"an expiry, after a new entry", sound + last + ends, sound + another, "credentials[].expires"},
		{"an expiry, with a new name", sound + last + ends, sound + strings.Replace(last, "username: zeta", "username: z2", 1), "expires"},
		{"a merge", sound + "    <<: {suspended: true}\n", sound, "<<"},

		{"a whole subscription", sound + omega, sound, ""},
		{"a whole subscription with its restrictions", sound + last + ends + suspended, sound, ""},
		{"one range of two", sound + ranges, sound + upTo(ranges, "      - 10"), ""},
		{"a range that is changed", sound + ranges, sound + strings.Replace(ranges, "/16", "/1", 1), ""},
		{"a value that is changed", sound + suspended, sound + "    suspended: false\n", ""},
		{"a restriction in the middle", sound + suspended + omega, sound + omega, ""},
		{"a new last credential", sound + last + ends, sound + last + ends + "      - {certificate: {dns: zeta}}\n", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newFolder(t).watch(t, c.before)
			if c.lost == "" {
				w.loads(w.overwrite(c.after))
			} else {
				w.refuses(c.lost+`" is missing from its end`, w.overwrite(c.after))
			}
		})
	}
}
