package console

import (
	"testing"

	"github.com/headgate/headgate/controlplane/diagnosis"
)

func TestAnAddressIsFoundAsLogsWriteIt(t *testing.T) {
	for want, queries := range map[string][]string{
		"203.0.113.5": {
			"203.0.113.5", "203.0.113.5:50312", "SRC=203.0.113.5", "/203.0.113.5:50312", "host.example/203.0.113.5:9092", "(203.0.113.5),", "203.0.113.5.",
			`"address":"203.0.113.5:50312",`, "::ffff:203.0.113.5", "[::ffff:203.0.113.5]:1", "from:203.0.113.5", "203.0.113.5:50312:", "203.0.113.5/32",
			"IN=eth0 MAC=00:11:22:33:44:55 DST=192.0.2.1 SRC=203.0.113.5 DPT=9092",
		},
		"2001:db8::7":    {"2001:db8::7", "[2001:db8::7]", "[2001:DB8::7]:9092", "SRC=2001:0db8:0000:0000:0000:0000:0000:0007", "2001:db8::7%eth0", "/[2001:db8::7]:1"},
		"203.0.113.0/24": {"203.0.113.0/24", "203.0.113.5/24", "::ffff:203.0.113.0/120"},
		"2001:db8::/32":  {"2001:db8::/32"},
		"2001:db8::":     {"2001:db8::"},
	} {
		for _, query := range queries {
			if _, network := splitQuery(query); !network.IsValid() || diagnosis.NetworkName(network) != want {
				t.Errorf("%s gives %v, want %s", query, network, want)
			}
		}
	}
}

func TestANameMayStandOnEitherSideOfAnAddress(t *testing.T) {
	for query, want := range map[string]string{"acme 203.0.113.5": "acme", "[::1]  acme": "acme", "acme": "acme", "203.0.113": "203.0.113", "idp:app": "idp:app"} {
		if rest, _ := splitQuery(query); rest != want {
			t.Errorf("%s leaves %q, want %q", query, rest, want)
		}
	}
}
