package kube

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/headgate/headgate/controlplane/config"
)

// The types of condition.
const accepted, resolvedRefs = "Accepted", "ResolvedRefs"

// These keep a status small, whatever the spec holds.
const (
	maxLines      = 10
	maxLineLength = 1000
)

// status is a resource's. It names no control plane and no time of loading, so that all of them write the same.
type status struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	Warnings           []string           `json:"warnings,omitempty"`
	config.Record      `json:",inline"`
}

// status is empty if it cannot be read, and so gets written again.
func (o *object) status() (s status) {
	written, _ := o.Object["status"].(map[string]any)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(written, &s) != nil {
		return status{}
	}
	return s
}

func (s status) tellsOfConflict(generation int64) bool {
	found := meta.FindStatusCondition(s.Conditions, accepted)
	return found != nil && found.ObservedGeneration == generation && found.Reason == string(config.Conflict)
}

// after returns the status that a verdict on that generation leads to, and whether it differs.
func (s status) after(verdict config.Verdict, generation int64) (status, bool) {
	next := status{generation, slices.Clone(s.Conditions), shortened(verdict.Warnings), verdict.Record}
	set := func(kind, failure string, problems []string) {
		condition := metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: kind, ObservedGeneration: generation}
		if len(problems) > 0 {
			condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, failure, strings.Join(shortened(problems), "\n")
		}
		meta.SetStatusCondition(&next.Conditions, condition)
	}
	set(accepted, string(verdict.Refusal), verdict.Problems)
	set(resolvedRefs, "NotFound", verdict.Unresolved)
	return next, !reflect.DeepEqual(s, next)
}

func shortened(lines []string) (short []string) {
	for _, line := range lines[:min(len(lines), maxLines)] {
		short = append(short, strings.ToValidUTF8(line[:min(len(line), maxLineLength)], ""))
	}
	if len(lines) > maxLines {
		short = append(short, fmt.Sprintf("and %d more", len(lines)-maxLines))
	}
	return short
}
