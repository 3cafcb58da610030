package main

import (
	"strings"
	"testing"
	"unicode"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

func TestAClientsTextCannotActOnATerminalOrForgeALine(t *testing.T) {
	const hostile = "a\x1b[2J\n\u009b\u202e\x7f b"
	for format, lines := range map[outputFlag]int{"text": 2, "json": 1} {
		var out, notices strings.Builder
		request := &api.TracedRequest{ClientId: hostile, Library: hostile, Topics: []string{hostile}}
		testbed.Must(t, newTracePrinter(&out, &notices, format, "").print(&api.TraceResponse{Requests: []*api.TracedRequest{request}}))
		if strings.Count(out.String(), "\n") != lines || strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%s: %q", format, out.String())
		}
	}
	var out strings.Builder
	showConnections(&out, []*api.ClientConnection{{ClientId: hostile, Library: hostile}})
	if strings.Count(out.String(), `"a\x1b[2J\n\u009b\u202e\x7f b"`) != 2 {
		t.Errorf("clients: %q", out.String())
	}
}

func TestATraceSaysOnceWhereItIsIncomplete(t *testing.T) {
	var out, notices strings.Builder
	printer, silent := newTracePrinter(&out, &notices, "json", "acne"), []*api.SilentGateway{{Gateway: "west", Reason: "no answer"}}
	for _, response := range []*api.TraceResponse{
		{Started: []string{"east", "west"}}, {Silent: silent, Dropped: 3}, {Silent: silent}, {Started: []string{"west"}, Dropped: 4},
	} {
		testbed.Must(t, printer.print(response))
	}
	printer.summarize()
	for _, says := range []string{`subscription "acne"`, "tracing on west", "on west are missing: no answer", "dropped 3 ", "on west was interrupted", "dropped: 7"} {
		if strings.Count(notices.String(), says) != 1 {
			t.Errorf("want %q once in:\n%s", says, notices.String())
		}
	}
	if out.Len() > 0 {
		t.Errorf("notices are among the JSON lines: %s", out.String())
	}
}
