package main

import (
	"fmt"
	"slices"
)

// floorTarget is the most by which a one-record case's CPU ratio may exceed that of its floor.
const floorTarget = 0.12

// floorCases put the pass-through module in the gateway's place. They show what Envoy's calls into Go cost by themselves.
func floorCases() (cases []benchCase) {
	for _, s := range []setup{{}, {tls: true}, {oneWorker: true}} {
		s.passThrough = true
		for _, c := range baseLoads(byID) {
			if s.oneWorker && c.table != requestTable {
				continue
			}
			cases = append(cases, benchCase{name: floorName(c.name, s), table: c.table, setup: s, load: c.load})
		}
	}
	return cases
}

func floorName(baseLoad string, s setup) string {
	if s.oneWorker {
		return "floor/" + baseLoad + "/one-worker"
	}
	return "floor/" + baseLoad + "/" + s.transport()
}

// withFloor has a one-record case judged by its distance from the floor of a base load. It leaves other cases as they are.
func (c benchCase) withFloor(baseLoad string) benchCase {
	if c.table == requestTable {
		c.floor = floorName(baseLoad, c.setup)
		c.target = 0
	}
	return c
}

var floorColumns = []string{"Floor", "Floor's ratio", "Gateway's ratio", "Distance", "Target"}

func floorRows(results []result) (rows []string) {
	for _, r := range results {
		if r.floor == "" {
			continue
		}
		ratio := total(r.rounds).ratio(sample.cpuPerRequest)
		cells := []string{"`" + r.floor + "`", "not run", fmt.Sprintf("%.2f", ratio), "", ""}
		if i := slices.IndexFunc(results, func(other result) bool { return other.name == r.floor }); i >= 0 {
			floor := total(results[i].rounds).ratio(sample.cpuPerRequest)
			cells[1] = fmt.Sprintf("%.2f", floor)
			cells[3] = fmt.Sprintf("%+.2f", ratio-floor)
			cells[4] = fmt.Sprint(floorTarget, " ", verdict(ratio-floor <= floorTarget))
		}
		rows = append(rows, row("`"+r.name+"`", cells))
	}
	return rows
}
