package main

import (
	"fmt"
	"slices"

	"github.com/headgate/headgate/filter/records/recordstest"
)

// The targets. Those for CPU and latency are multiples of tcp_proxy's figure.
const (
	bulkTarget = 1.1
	// requestTarget is for the cases of small requests that have neither a floor nor a target of their own.
	requestTarget        = 1.2
	manyTopicsTarget     = 1.8
	manyPartitionsTarget = 1.5
	allMetadataTarget    = 6
	latencyTarget        = 1.15
	// idleTarget is how many KiB more than tcp_proxy a gateway may use for an idle connection.
	idleTarget = 4
	// growthTarget is the largest factor by which a cost may grow when the size grows tenfold.
	growthTarget = 10
	// The schema targets are in MB of record values for each second of CPU.
	validateTarget, transcodeTarget = 300, 100
)

// A benchCase is one load on one setup.
type benchCase struct {
	name  string
	table *table
	// target is in the table's unit, or zero if the case has none.
	target float64
	setup  setup
	load   load
	// tenth names the same case at a tenth of the size, if there is one.
	tenth string
	// floor names the case that runs the same requests through the pass-through module.
	floor string
}

// allCases varies one thing at a time. The cases that empty the cluster come last.
func allCases() []benchCase {
	return slices.Concat(
		baseCases(), floorCases(), controlCases(), sizeCases(), codecCases(), setupCases(), clientCases(), shareCases(), latencyCases(),
		schemaCases(), authenticationCases(), subscriptionCases(), widthCases(), memoryCases(), connectionCases(), metadataCases(),
	)
}

var (
	bulkWrite = shape{topics: 1, partitions: 4, batches: 1, batch: batch{records: 256, size: kibibyte, codec: "none"}}
	bulkRead  = shape{topics: 1, partitions: 4, batches: 4, batch: bulkWrite.batch}
	oneRecord = shape{topics: 1, partitions: 1, batches: 1, batch: batch{records: 1, size: 100, codec: "none"}}
)

func bulkCase(name string, l load) benchCase {
	return benchCase{name: name, table: bulkTable, target: bulkTarget, load: l}
}

func requestCase(name string, l load) benchCase {
	return benchCase{name: name, table: requestTable, target: requestTarget, load: l}
}

func baseLoads(n naming) []benchCase {
	return []benchCase{
		bulkCase("bulk-produce", bulkWrite.produce(n)),
		bulkCase("bulk-fetch", bulkRead.fetch(n)),
		requestCase("one-record-produce", oneRecord.produce(n)),
		requestCase("one-record-fetch", oneRecord.fetch(n)),
	}
}

func baseCases() (cases []benchCase) {
	for i := range baseLoads(byID) {
		for _, s := range []setup{{}, {tls: true}} {
			for _, n := range namings {
				c := baseLoads(n)[i]
				c.setup = s
				c = c.withFloor(c.name)
				c.name = fmt.Sprintf("%s/%s/%s", c.name, s.transport(), n.name)
				cases = append(cases, c)
			}
		}
	}
	return cases
}

// baseLoadsOn returns the base loads on another setup.
func baseLoadsOn(group string, s setup) []benchCase {
	cases := baseLoads(byID)
	for i, c := range cases {
		c.setup = s
		c = c.withFloor(c.name)
		c.name = group + "/" + c.name
		cases[i] = c
	}
	return cases
}

// controlCases compare tcp_proxy with itself, so any ratio other than 1 is measurement error.
func controlCases() []benchCase {
	control := setup{control: true}
	cases := append(baseLoadsOn("control", control), benchCase{name: "control/latency", table: latencyTable, setup: control, load: halfLoad(oneRecord.produce(byID))})
	for i := range cases {
		cases[i].target = 0
		cases[i].floor = ""
	}
	return cases
}

func setupCases() []benchCase {
	return slices.Concat(
		baseLoadsOn("one-worker", setup{oneWorker: true}), baseLoadsOn("unrestricted", setup{unrestricted: true}), baseLoadsOn("ledger", setup{ledger: true}),
	)
}

// bulkCasesWith returns the bulk loads with another batch.
func bulkCasesWith(group string, b batch) []benchCase {
	write, read := bulkWrite, bulkRead
	write.batch, read.batch = b, b
	read.batches = max(1, mebibyte/(b.records*b.size))
	return []benchCase{bulkCase(group+"/produce", write.produce(byID)), bulkCase(group+"/fetch", read.fetch(byID))}
}

func sizeCases() []benchCase {
	return slices.Concat(
		bulkCasesWith("record-size/100B", batch{records: 2560, size: 100, codec: "none"}),
		bulkCasesWith("record-size/1MiB", batch{records: 1, size: mebibyte, codec: "none"}),
	)
}

func codecCases() (cases []benchCase) {
	for _, codec := range recordstest.Codecs {
		if b := bulkWrite.batch; codec != b.codec {
			b.codec = codec
			cases = append(cases, bulkCasesWith("codec/"+codec, b)...)
		}
	}
	return cases
}

// atTwoSizes returns a case at a tenth of the size and at the full size, named by the format.
func atTwoSizes(format string, size int, at func(size int) benchCase) []benchCase {
	tenth := at(size / 10)
	whole := at(size)
	tenth.name = fmt.Sprintf(format, size/10)
	whole.name = fmt.Sprintf(format, size)
	whole.tenth = tenth.name
	return []benchCase{tenth, whole}
}

// widthCases put many partitions or topics in one request, with one record each.
func widthCases() (cases []benchCase) {
	for _, direction := range []struct {
		name string
		load func(shape, naming) load
		// The targets are those of the full size.
		partitionsTarget, topicsTarget float64
	}{
		{"produce", shape.produce, manyPartitionsTarget, manyTopicsTarget},
		{"fetch", shape.fetch, requestTarget, requestTarget},
	} {
		for _, n := range namings {
			suffix := direction.name + "/" + n.name
			byPartitions := atTwoSizes("partitions/%d/"+suffix, 1000, func(partitions int) benchCase {
				wide := oneRecord
				wide.partitions = partitions
				return requestCase("", direction.load(wide, n))
			})
			byTopics := atTwoSizes("topics/%d/"+suffix, 100, func(topics int) benchCase {
				wide := oneRecord
				wide.topics = topics
				return requestCase("", direction.load(wide, n))
			})
			byPartitions[1].target = direction.partitionsTarget
			byTopics[1].target = direction.topicsTarget
			cases = slices.Concat(cases, byPartitions, byTopics)
		}
	}
	return cases
}

func subscriptionCases() []benchCase {
	return atTwoSizes("subscriptions/%d", 10_000, func(subscriptions int) benchCase {
		c := requestCase("", oneRecord.produce(byID))
		c.setup.idleSubscriptions = subscriptions
		return c.withFloor("one-record-produce")
	})
}
