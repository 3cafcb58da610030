package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
)

// traceColumns are the least widths of a trace's columns. A column grows with its longest cell so far.
var traceColumns = []struct {
	title string
	width int
}{{"TIME", 12}, {"GATEWAY", 0}, {"ADDRESS", 21}, {"CLIENT ID", 12}, {"API", 16}, {"VERSION", 0}, {"TOPICS", 16}, {"DURATION", 9}, {"OUTCOME", 0}}

// tracePrinter writes a trace's requests to out, and says on notices where the trace is incomplete.
type tracePrinter struct {
	out, notices io.Writer
	format       outputFlag
	subscription string

	widths         []int           // nil before the header
	traced, silent map[string]bool // by gateway
	shown, dropped uint64
}

func newTracePrinter(out, notices io.Writer, format outputFlag, subscription string) *tracePrinter {
	return &tracePrinter{out: out, notices: notices, format: format, subscription: subscription, traced: map[string]bool{}}
}

func (p *tracePrinter) print(response *api.TraceResponse) error {
	p.noteGateways(response)
	var text bytes.Buffer
	for _, request := range response.GetRequests() {
		if p.format == "text" {
			p.writeRequest(&text, request)
			continue
		}
		line, err := jsonLine(request)
		if err != nil {
			return err
		}
		text.Write(line)
	}
	_, err := text.WriteTo(p.out)
	p.shown += uint64(len(response.GetRequests()))
	p.dropped += response.GetDropped()
	if response.GetDropped() > 0 {
		p.note("dropped %d requests that came too fast; narrow the trace with --username or --address", response.GetDropped())
	}
	return err
}

func (p *tracePrinter) noteGateways(response *api.TraceResponse) {
	if len(p.traced) == 0 && len(response.GetStarted()) > 0 && !response.GetSubscriptionServed() {
		p.note("no gateway serves the subscription %q now", p.subscription)
	}
	for _, gateway := range response.GetStarted() {
		if p.traced[gateway] {
			p.note("the trace on %s was interrupted, so requests may be missing", printable(gateway))
		} else {
			p.note("tracing on %s", printable(gateway))
		}
		p.traced[gateway] = true
	}
	silent := map[string]bool{}
	for _, g := range response.GetSilent() {
		if !p.silent[g.GetGateway()] {
			p.note("the requests on %s are missing: %s", printable(g.GetGateway()), printable(g.GetReason()))
		}
		silent[g.GetGateway()] = true
	}
	p.silent = silent
}

func (p *tracePrinter) summarize() {
	if len(p.traced) > 0 {
		p.note("requests shown: %d, dropped: %d", p.shown, p.dropped)
	}
}

func (p *tracePrinter) note(format string, args ...any) {
	fmt.Fprintln(p.notices, "headgate:", fmt.Sprintf(format, args...))
}

func (p *tracePrinter) writeRequest(text *bytes.Buffer, r *api.TracedRequest) {
	version, duration := fmt.Sprint(r.GetVersion()), fmt.Sprintf("%.1fms", float64(r.GetDuration().AsDuration())/float64(time.Millisecond))
	if r.GetApi() == "" { // an event, such as an authentication
		version, duration = "-", "-"
	}
	cells := []string{
		r.GetTime().AsTime().Local().Format("15:04:05.000"), quoteField(r.GetGateway()), quoteField(r.GetAddress()), quoteField(r.GetClientId()), quoteField(r.GetApi()),
		version, topicsOf(r), duration, printable(r.GetOutcome()),
	}
	if p.widths == nil {
		var titles []string
		for i, column := range traceColumns {
			titles = append(titles, column.title)
			p.widths = append(p.widths, max(column.width, len(cells[i])))
		}
		p.writeRow(text, titles)
	}
	p.writeRow(text, cells)
}

func (p *tracePrinter) writeRow(text *bytes.Buffer, cells []string) {
	const widest = 40 // so that one long cell does not widen every later line
	last := len(cells) - 1
	for i, cell := range cells[:last] {
		p.widths[i] = min(max(p.widths[i], len(cell)), widest)
		fmt.Fprintf(text, "%-*s  ", p.widths[i], cell)
	}
	fmt.Fprintln(text, cells[last])
}

func topicsOf(r *api.TracedRequest) string {
	var topics []string
	for _, topic := range r.GetTopics() {
		topics = append(topics, quoteField(topic))
	}
	if r.GetMoreTopics() > 0 {
		topics = append(topics, fmt.Sprint("+", r.GetMoreTopics()))
	}
	return cmp.Or(strings.Join(topics, ","), "-")
}
