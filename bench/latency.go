package main

import (
	"slices"
	"time"
)

const (
	// roundsForLatency multiplies the rounds of a paced case, since only one request in a hundred contributes to p99.
	roundsForLatency = 3
	lightPace        = time.Millisecond
)

// halfLoad paces a load at half the rate that tcp_proxy carries.
func halfLoad(l load) load {
	l.pace = func(took time.Duration) time.Duration { return 2 * took }
	return l
}

func latencyCases() (cases []benchCase) {
	for _, c := range baseLoads(byID) {
		cases = append(cases, benchCase{name: "latency/" + c.name, table: latencyTable, target: latencyTarget, load: halfLoad(c.load)})
	}
	samples := schemaSamples()
	usual := samples[slices.IndexFunc(samples, func(s schemaSample) bool { return s.Name == usualSample })]
	for _, mode := range []schemaMode{validating, fromJSON} {
		light := oneRecord.produce(byID)
		heavy := mode.produce(usual, "gzip", mebibyte)
		light.topics = slices.Concat(heavy.topics, light.topics)
		light.background = &heavy
		light.pace = func(time.Duration) time.Duration { return lightPace }
		cases = append(cases, benchCase{name: "latency/beside-heavy/" + mode.name, table: latencyTable, load: light})
	}
	return cases
}
