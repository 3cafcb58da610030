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

func TestAStatusThatHasBeenWrittenIsNotWrittenAgain(t *testing.T) {
	result := config.Result{
		Reason: config.Invalid, Problems: []string{"spec: wrong"}, Warnings: []string{"spec: odd"},
		SavedState: config.SavedState{Owned: []string{"name"}, LastAccepted: map[string]any{"first": int64(9193), "produce": map[string]any{}}},
	}
	written, _ := status{}.withResult(result, 1)
	stored := withStatus(t, written).status()
	if _, due := stored.withResult(result, 1); due {
		t.Errorf("%+v would be written again", stored)
	}
	next, due := stored.withResult(result, 2)
	if accepted := next.Conditions[0]; !due || accepted.ObservedGeneration != 2 || accepted.LastTransitionTime != stored.Conditions[0].LastTransitionTime {
		t.Errorf("for the next generation it is %+v", next)
	}
}

func TestAConflictRemainsWhileANamespaceIsUnreadableAndTheSpecIsUnchanged(t *testing.T) {
	for _, c := range []struct {
		refusal       config.Reason
		generation    int64
		partial, want bool
	}{{config.Conflict, 1, true, true}, {config.Conflict, 1, false, false}, {config.Conflict, 2, true, false}, {config.Invalid, 1, true, false}} {
		written, _ := status{}.withResult(config.Result{Reason: c.refusal, Problems: []string{"spec: wrong"}}, 1)
		o := withStatus(t, written)
		o.SetGeneration(c.generation)
		if o.resource(c.partial).LostConflict != c.want {
			t.Errorf("not so: %+v", c)
		}
	}
}

func TestAStatusStaysSmallWhateverIsWrong(t *testing.T) {
	long := "x" + strings.Repeat("é", 5000)
	s, _ := status{}.withResult(config.Result{Reason: config.Invalid, Problems: slices.Repeat([]string{long}, 500)}, 1)
	if message := s.Conditions[0].Message; len(message) > 11_000 || !utf8.ValidString(message) || !strings.HasSuffix(message, "and 490 more") {
		t.Errorf("the message has %d bytes, and ends in %q", len(message), message[len(message)-20:])
	}
}
