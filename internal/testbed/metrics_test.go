package testbed

import (
	"fmt"
	"testing"
)

func TestLimitsMetAreThoseOfTheNamedSubscriptions(t *testing.T) {
	m := Metrics{
		`headgate_throttled_requests_total{listener="l",reason="broker_work",subscription="acme"}`: 1,
		`headgate_refusals_total{reason="topic",subscription="acme",virtual_topic="orders"}`:       2,
		`headgate_closes_total{event="overloaded",reason="answer_memory",subscription="acme"}`:     1,
		`headgate_closes_total{event="ended",reason="reset",subscription="acme"}`:                  1,
		`headgate_refusals_total{reason="state_bytes",subscription="acme2"}`:                       1,
	}

	got := fmt.Sprint(m.LimitsMet("acme"), m.BudgetsMet("acme"))

	if want := "[closed:answer_memory refused:topic throttled:broker_work] [closed:answer_memory throttled:broker_work]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
