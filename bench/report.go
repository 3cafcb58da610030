package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
)

// A table of the report holds the cases that have the same kind of target.
type table struct {
	title string
	// columns follow the case's name.
	columns []string
	cells   func(result) []string
}

var (
	bulkTable    = cpuTable("Bulk: CPU for each GiB of record batches", "%.0f ms", sample.cpuPerGiB)
	requestTable = cpuTable("Requests: CPU for each", "%.1f µs", sample.cpuPerRequest)

	schemaTable = &table{
		"Schemas: uncompressed values for each second of CPU",
		[]string{"`tcp_proxy`", "Gateway", "CPU ratio", "Interval", "Target"},
		func(r result) []string {
			rate := total(r.rounds).gateway.megabytesPerCore()
			return slices.Concat(r.figureCells("%.0f MB", sample.megabytesPerCore), r.ratioCells(sample.cpuPerGiB), r.targetCell(rate >= r.target))
		},
	}
	latencyTable = &table{
		"Latency at a steady pace",
		[]string{"Requests/s", "`tcp_proxy` p50", "Gateway p50", "`tcp_proxy` p99", "Gateway p99", "p99 ratio", "Interval", "Target"},
		func(r result) []string {
			sum := total(r.rounds)
			return slices.Concat([]string{fmt.Sprintf("%.0f", sum.tcpProxy.requestRate())},
				r.figureCells("%.0f µs", sample.medianLatency), r.figureCells("%.0f µs", sample.tailLatency),
				r.ratioCells(sample.tailLatency), r.targetCell(sum.ratio(sample.tailLatency) <= r.target))
		},
	}
	authenticationTable = &table{
		"Authentication: connect, authenticate and send one request",
		[]string{"`tcp_proxy`", "Gateway", "`tcp_proxy` CPU", "Gateway CPU", "CPU ratio", "Interval"},
		func(r result) []string {
			return slices.Concat(r.figureCells("%.0f/s", sample.requestRate), r.figureCells("%.0f µs", sample.cpuPerRequest), r.ratioCells(sample.cpuPerRequest))
		},
	}
	memoryTable = &table{
		"Memory for each idle connection",
		[]string{"`tcp_proxy`", "Gateway", "More", "Target"},
		func(r result) []string {
			more := r.idle.gateway - r.idle.tcpProxy
			weights := []string{fmt.Sprintf("%.1f KiB", r.idle.tcpProxy), fmt.Sprintf("%.1f KiB", r.idle.gateway), fmt.Sprintf("%+.1f KiB", more)}
			return append(weights, r.targetCell(more <= r.target)...)
		},
	}

	tables = []*table{bulkTable, requestTable, latencyTable, schemaTable, authenticationTable, memoryTable}
)

func cpuTable(title, format string, cpu figure) *table {
	return &table{title, []string{"`tcp_proxy`", "Gateway", "Ratio", "Interval", "Target"}, func(r result) []string {
		return slices.Concat(r.figureCells(format, cpu), r.ratioCells(cpu), r.targetCell(total(r.rounds).ratio(cpu) <= r.target))
	}}
}

func (r result) figureCells(format string, of figure) []string {
	sum := total(r.rounds)
	return []string{fmt.Sprintf(format, of(sum.tcpProxy)), fmt.Sprintf(format, of(sum.gateway))}
}

func (r result) ratioCells(of figure) []string {
	cells := []string{fmt.Sprintf("%.2f", total(r.rounds).ratio(of)), ""}
	// Fewer rounds than this would give an interval that is far too narrow.
	if len(r.rounds) >= 10 {
		low, high := confidenceInterval(r.rounds, of)
		cells[1] = fmt.Sprintf("%.2f to %.2f", low, high)
	}
	return cells
}

func (r result) targetCell(met bool) []string {
	if r.target == 0 {
		return []string{""}
	}
	return []string{fmt.Sprint(r.target, " ", verdict(met))}
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

// tableRow returns the case's row in its table.
func (r result) tableRow() string { return row("`"+r.name+"`", r.table.cells(r)) }

func row(first string, cells []string) string {
	return "| " + first + " | " + strings.Join(cells, " | ") + " |"
}

// report writes Markdown.
func report(out io.Writer, chosen options, results []result) error {
	var text strings.Builder
	fmt.Fprintf(&text, "\nRounds: %d, of %v for each proxy. Connections: %d. Cores: %d.\n", chosen.rounds, chosen.loadTime, chosen.connections, runtime.NumCPU())
	for _, t := range tables {
		var rows []string
		for _, r := range results {
			if r.table == t {
				rows = append(rows, r.tableRow())
			}
		}
		writeTable(&text, t.title, t.columns, rows)
	}
	writeTable(&text, "One-record requests: the CPU ratio's distance from that of a pass-through module", floorColumns, floorRows(results))
	writeTable(&text, "Growth: the cost as a multiple of that at a tenth of the size",
		[]string{"`tcp_proxy` CPU for a request", "Gateway CPU for a request", "Gateway CPU to start", "Gateway memory", "Target"}, growthRows(results))
	_, err := io.WriteString(out, text.String())
	return err
}

func writeTable(text *strings.Builder, title string, columns, rows []string) {
	if len(rows) > 0 {
		fmt.Fprintf(text, "\n### %s\n\n%s\n%s|\n%s\n", title, row("Case", columns), strings.Repeat("|---", 1+len(columns)), strings.Join(rows, "\n"))
	}
}

func growthRows(results []result) (rows []string) {
	for _, r := range results {
		i := slices.IndexFunc(results, func(other result) bool { return other.name == r.tenth })
		if i < 0 {
			continue
		}
		tenth := results[i]
		large := total(r.rounds)
		small := total(tenth.rounds)
		growths := []float64{
			large.tcpProxy.cpuPerRequest() / small.tcpProxy.cpuPerRequest(),
			large.gateway.cpuPerRequest() / small.gateway.cpuPerRequest(),
			r.startCPU.Seconds() / tenth.startCPU.Seconds(),
			float64(r.resident) / float64(tenth.resident),
		}
		var cells []string
		for _, growth := range growths {
			cells = append(cells, fmt.Sprintf("%.1f", growth))
		}
		rows = append(rows, row("`"+r.name+"`", append(cells, fmt.Sprint(growthTarget, " ", verdict(slices.Max(growths[1:]) <= growthTarget)))))
	}
	return rows
}
