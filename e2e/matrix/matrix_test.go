//go:build e2e

// Package matrix runs every client library through a gateway to a real Kafka, and checks docs/guides/clients.md against the results.
package matrix

import (
	"debug/buildinfo"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

// A table is a part of the manual, with a row for each client.
type table struct {
	name   string
	checks []check
}

func TestClientsOnKafka4(t *testing.T) {
	runTables(t, startCluster(t, false),
		table{"abilities", []check{plain, scram, codecs, group, throttle, transcode}},
		table{"errors", []check{refusedWrite, refusedRead, badPassword}})
}

func TestClientsOnKafka3(t *testing.T) {
	runTables(t, startCluster(t, true), table{"kafka3", []check{produce, group, refusedWrite}})
}

func runTables(t *testing.T, cluster *testbed.Kafka, tables ...table) {
	for _, table := range tables {
		wantFrame(t, table)
	}
	for row, c := range clients {
		t.Run(c.id, func(t *testing.T) {
			t.Parallel()
			name := c.name + " " + version(t, c)
			for _, table := range tables {
				wantCell(t, table, row, 0, name)
				for column, check := range table.checks {
					t.Run(check.id, func(t *testing.T) { wantCell(t, table, row, column+1, result(t, cluster, c, check)) })
				}
			}
		})
	}
}

func version(t *testing.T, c client) string {
	printed, err := program{argv: c.command(t, c.file), timeout: testbed.Timeout}.run(t, nil, "version")
	testbed.Must(t, err)
	return strings.Join(printed.lines, " ")
}

// silence is how long the test waits for a client that is known to report nothing.
const silence = 10 * time.Second

// result excuses a failure only if the client fails in the same way with no gateway.
func result(t *testing.T, cluster *testbed.Kafka, c client, check check) string {
	known, isKnown := c.limitations[check.id]
	run := func(s *scenario) (string, error) {
		if known.symptom == errSilent.Error() {
			s.timeout = silence
		}
		return check.run(s)
	}
	cell, err := run(throughGateway(t, cluster, c, check))
	if err == nil {
		return cell
	}
	// The broker has no quota or schema to compare with.
	if check.quota != nil || check.configure != nil {
		t.Fatal(err)
	}
	_, direct := run(withoutGateway(t, cluster, c))
	if !isKnown || direct == nil || !strings.Contains(err.Error(), known.symptom) || !strings.Contains(direct.Error(), known.symptom) {
		t.Fatalf("through the gateway: %v\nstraight at the broker: %v", err, direct)
	}
	return "**No**, nor straight at Kafka: " + known.cell
}

func TestTheProductLinksNoLibraryThatOnlyTestsUse(t *testing.T) {
	for _, binary := range []string{testbed.CLI(t), testbed.Module(t)} {
		build, err := buildinfo.ReadFile(binary)
		testbed.Must(t, err)
		for _, module := range build.Deps {
			if strings.HasSuffix(module.Path, "/sarama") || strings.HasSuffix(module.Path, "/kafka-go") {
				t.Errorf("%s holds %s", binary, module.Path)
			}
		}
	}
}
