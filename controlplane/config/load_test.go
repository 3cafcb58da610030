package config_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// largeConfig has that many more subscriptions, each with a verifier, kept IDs and a virtual topic of its own. Each is granted the
// topic whose name starts with granted, so any prefix but "topic" refers to a missing topic.
func largeConfig(subscriptions int, granted string) string {
	var topics, entries strings.Builder
	for i := range subscriptions {
		user := fmt.Sprint("user-", i)
		fmt.Fprintf(&topics, "  topic-%d: {cluster: main, source: source-%[1]d, groups: [external], produce: {}}\n", i)
		fmt.Fprintf(&entries, "  %s:\n    credentials: [{username: %[1]s, verifier: %s}]\n", user, policy.DecoyVerifier(user))
		fmt.Fprintf(&entries, "    produce: [%s-%d]\n    consume: [orders]\n    keepIds: [\"%s.*\"]\n", granted, i, user)
	}
	return strings.Replace(validConfig, "subscriptions:", topics.String()+"subscriptions:", 1) + entries.String()
}

func TestMemoryGrowsLinearlyWithTheFile(t *testing.T) {
	f := newFolder(t)
	for name, load := range map[string]func(subscriptions int) (found int){
		"valid": func(n int) int {
			return len(f.load(t, largeConfig(n, "topic")).Groups[0].Listeners[0].Policy.GetSubscriptions()) - 1
		},
		"an error in each": func(n int) int { return len(f.loadErrors(t, largeConfig(n, "topci"))) },
	} {
		allocated := func(subscriptions int) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if found := load(subscriptions); found != subscriptions {
				t.Errorf("%s: found %d of %d", name, found, subscriptions)
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if usual, tenfold := allocated(1000), allocated(10_000); tenfold > 13*usual {
			t.Errorf("%s: 1,000 subscriptions allocate %d bytes, and 10,000 allocate %d", name, usual, tenfold)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, subscriptions := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(subscriptions), func(b *testing.B) {
			f := folder(b.TempDir())
			f.write(b, "acme.password", password)
			path := f.write(b, "headgate.yaml", largeConfig(subscriptions, "topic"))
			b.ReportAllocs()
			for b.Loop() {
				_, err := config.Load(path)
				testbed.Must(b, err)
			}
		})
	}
}
