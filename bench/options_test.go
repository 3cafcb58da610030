package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

func TestCasesAreChosenByName(t *testing.T) {
	chosen, err := parseOptions([]string{"-cases", "bulk.*/tls/id"})
	testbed.Must(t, err)
	var names []string
	for _, c := range chosen.cases {
		names = append(names, c.name)
	}
	if got, want := fmt.Sprint(names), "[bulk-produce/tls/id bulk-fetch/tls/id]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheBadClientCaseIsChosenLikeAnyOther(t *testing.T) {
	for pattern, want := range map[string]string{"": fmt.Sprint(len(allCases()), " 1m0s"), "siege": "0 1m0s", "^bulk": "8 0s"} {
		chosen, err := parseOptions([]string{"-cases", pattern})
		testbed.Must(t, err)
		if got := fmt.Sprint(len(chosen.cases), chosen.badClientTime); got != want {
			t.Errorf("%q: got %s, want %s", pattern, got, want)
		}
	}
}

func TestOptionsThatCannotBeRunAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"-cases nothing":     "any name that -list prints",
		"-cases (":           "-cases: error parsing regexp",
		"-loads nothing":     "-loads: it matches none of announced",
		"-rounds 0":          "at least 1",
		"-connections 0":     "at least 1",
		"-seconds 0":         "above 0",
		"-seconds 61":        "at most 60",
		"-siege-seconds 601": "from 10 to 600",
		"bulk-fetch":         "choose cases with -cases",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
