package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

// roundsTaking returns rounds of one request and 1 GiB, for which tcp_proxy takes 100 ms and the gateway each of these in turn.
func roundsTaking(count int, gatewayMillis ...time.Duration) (rounds []round) {
	taking := func(millis time.Duration) sample {
		took := millis * time.Millisecond
		return sample{cpu: took, elapsed: time.Second, requests: 1, bytes: gibibyte, latencies: []time.Duration{took}}
	}
	for i := range count {
		rounds = append(rounds, round{gateway: taking(gatewayMillis[i%len(gatewayMillis)]), tcpProxy: taking(100)})
	}
	return rounds
}

func TestTheReportChecksEachCaseAgainstItsTarget(t *testing.T) {
	var out strings.Builder

	testbed.Must(t, report(&out, options{}, []result{
		{benchCase: bulkCase("steady", load{}), rounds: roundsTaking(10, 105)},
		{benchCase: bulkCase("seldom slow", load{}), rounds: roundsTaking(4, 100, 100, 100, 180)},
		{benchCase: benchCase{name: "untargeted", table: requestTable}, rounds: roundsTaking(1, 300)},
		{benchCase: benchCase{name: "slow", table: schemaTable, target: validateTarget}, rounds: roundsTaking(1, 4000)},
		{benchCase: benchCase{name: "late", table: latencyTable, target: latencyTarget}, rounds: roundsTaking(1, 120)},
		{benchCase: benchCase{name: "light", table: memoryTable, target: idleTarget}, idle: idleMemory{gateway: 13, tcpProxy: 10}},
	}))

	wantRows(t, out.String(),
		"| Case | `tcp_proxy` | Gateway | Ratio | Interval | Target |",
		"|---|---|---|---|---|---|",
		"| `steady` | 100 ms | 105 ms | 1.05 | 1.05 to 1.05 | 1.1 met |",
		"| `seldom slow` | 100 ms | 120 ms | 1.20 | | 1.1 MISSED |",
		"| `untargeted` | 100000.0 µs | 300000.0 µs | 3.00 | | |",
		"| `slow` | 10737 MB | 268 MB | 40.00 | | 300 MISSED |",
		"| `late` | 1 | 100000 µs | 120000 µs | 100000 µs | 120000 µs | 1.20 | | 1.15 MISSED |",
		"| `light` | 10.0 KiB | 13.0 KiB | +3.0 KiB | 4 met |",
	)
}

func TestGrowthIsJudgedByTheCostThatGrowsMost(t *testing.T) {
	sized := func(name, tenth string, millis, start time.Duration) result {
		return result{benchCase: benchCase{name: name, tenth: tenth}, rounds: roundsTaking(1, millis), startCPU: start, resident: 1}
	}

	rows := growthRows([]result{sized("small", "", 100, 1), sized("linear", "small", 1000, 2), sized("slow to start", "small", 200, 11)})

	wantRows(t, strings.Join(rows, "\n"), "| `linear` | 1.0 | 10.0 | 2.0 | 1.0 | 10 met |", "| `slow to start` | 1.0 | 2.0 | 11.0 | 1.0 | 10 MISSED |")
}

func TestAOneRecordCaseIsJudgedByItsDistanceFromItsFloor(t *testing.T) {
	above := func(name, floor string, millis time.Duration) result {
		return result{benchCase: benchCase{name: name, floor: floor}, rounds: roundsTaking(1, millis)}
	}

	rows := floorRows([]result{above("near", "floor", 125), above("floor", "", 115), above("far", "floor", 130), above("alone", "other", 110)})

	wantRows(t, strings.Join(rows, "\n"),
		"| `near` | `floor` | 1.15 | 1.25 | +0.10 | 0.12 met |",
		"| `far` | `floor` | 1.15 | 1.30 | +0.15 | 0.12 MISSED |",
		"| `alone` | `other` | not run | 1.10 | | |",
	)
}

func TestEveryFloorThatACaseNamesExists(t *testing.T) {
	floors := floorCases()
	for _, c := range allCases() {
		if c.floor != "" && !slices.ContainsFunc(floors, func(floor benchCase) bool { return floor.name == c.floor }) {
			t.Errorf("%s has the floor %s, which is not a case", c.name, c.floor)
		}
	}
}

func TestTheIntervalContainsTheRatioAndNarrowsWithMoreRounds(t *testing.T) {
	low, high := confidenceInterval(roundsTaking(40, 100, 100, 140, 140), sample.cpuPerGiB)
	nearLow, nearHigh := confidenceInterval(roundsTaking(400, 100, 100, 140, 140), sample.cpuPerGiB)

	if bounds := []float64{1.1, low, nearLow, 1.2, nearHigh, high, 1.3}; !slices.IsSorted(bounds) || nearLow == nearHigh {
		t.Errorf("%v should rise", bounds)
	}
}

// wantRows ignores how columns are padded.
func wantRows(t *testing.T, report string, wanted ...string) {
	t.Helper()
	var rows []string
	for line := range strings.Lines(report) {
		rows = append(rows, strings.Join(strings.Fields(line), " "))
	}
	for _, want := range wanted {
		if !slices.Contains(rows, want) {
			t.Errorf("no row is %q in:\n%s", want, report)
		}
	}
}
