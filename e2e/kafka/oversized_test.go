//go:build e2e

package kafka

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

func TestAnOversizedRecordFailsInTheApplicationAndTheNextGoesThrough(t *testing.T) {
	const limit = 64 << 10
	told := map[string]string{"franz-go": "MESSAGE_TOO_LARGE", "Java": "RecordTooLargeException", "librdkafka": "MSG_SIZE_TOO_LARGE"}
	for _, way := range []string{"direct", "behind nginx"} {
		t.Run(way, func(t *testing.T) {
			// No tap, which cannot pass a PROXY header on.
			s := planScenario(t)
			s.config.Group = testbed.Object{"security": testbed.Object{"request": testbed.Object{"maxSizeBytes": limit}}}
			if way == "direct" {
				s.front = s.back
				s.config.Listener = testbed.With(s.config.Listener, s.back.Listener())
			} else {
				s.config.Listener = testbed.With(s.config.Listener, testbed.TrustProxy())
				testbed.StartNginx(t, s.front, s.back, "proxy_protocol on;")
			}
			s.run(t)

			var sent []string
			for _, library := range libraries {
				client := library.open(t, s.front.Bootstrap(), role{subscription: s.acme, delivery: idempotent, group: library.name, topic: orders})
				err := client.send(orders, []string{"0:" + randomText(4*limit)})
				if err == nil || !strings.Contains(err.Error(), told[library.name]) {
					t.Fatalf("%s was told %v, want %s", library.name, err, told[library.name])
				}
				sent = append(sent, sendNew(t, client, orders, 1)...)
				wantRead(t, sent, client)
			}
		})
	}
}

// randomText hardly shrinks under lz4 or snappy.
func randomText(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()[:size]
}
