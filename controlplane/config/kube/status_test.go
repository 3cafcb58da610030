package kube

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/headgate/headgate/controlplane/config"
)

func withStatus(t *testing.T, s status) *object {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&s)
	if err != nil {
		t.Fatal(err)
	}
	return &object{Unstructured: &unstructured.Unstructured{Object: map[string]any{"status": fields}}}
}

func TestAStatusThatHasBeenWrittenIsNotDueAgain(t *testing.T) {
	verdict := config.Verdict{
		Refusal: config.Invalid, Problems: []string{"spec: wrong"}, Warnings: []string{"spec: odd"},
		Record: config.Record{Holds: []string{"name"}, LastAccepted: map[string]any{"first": int64(9193), "produce": map[string]any{}}},
	}
	written, _ := status{}.after(verdict, 1)
	stored := withStatus(t, written).status()
	if _, due := stored.after(verdict, 1); due {
		t.Errorf("%+v would be written again", stored)
	}
	next, due := stored.after(verdict, 2)
	if accepted := next.Conditions[0]; !due || accepted.ObservedGeneration != 2 || accepted.LastTransitionTime != stored.Conditions[0].LastTransitionTime {
		t.Errorf("for the next generation it is %+v", next)
	}
}

func TestAConflictStandsWhileANamespaceIsUnreadAndTheSpecUnchanged(t *testing.T) {
	for _, c := range []struct {
		refusal       config.Refusal
		generation    int64
		partial, want bool
	}{{config.Conflict, 1, true, true}, {config.Conflict, 1, false, false}, {config.Conflict, 2, true, false}, {config.Invalid, 1, true, false}} {
		written, _ := status{}.after(config.Verdict{Refusal: c.refusal, Problems: []string{"spec: wrong"}}, 1)
		o := withStatus(t, written)
		o.SetGeneration(c.generation)
		if o.resource(c.partial).Outbid != c.want {
			t.Errorf("not so: %+v", c)
		}
	}
}

func TestAStatusStaysSmallWhateverIsWrong(t *testing.T) {
	long := "x" + strings.Repeat("é", 5000)
	s, _ := status{}.after(config.Verdict{Refusal: config.Invalid, Problems: slices.Repeat([]string{long}, 500)}, 1)
	if message := s.Conditions[0].Message; len(message) > 11_000 || !utf8.ValidString(message) || !strings.HasSuffix(message, "and 490 more") {
		t.Errorf("the message has %d bytes, and ends in %q", len(message), message[len(message)-20:])
	}
}
