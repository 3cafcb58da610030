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

// These keep a status small, whatever the spec contains.
const (
	maxLines      = 10
	maxLineLength = 1000
)

// status is a resource's status. It names no control plane and no load time, so that all control planes write the same one.
type status struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	Warnings           []string           `json:"warnings,omitempty"`
	config.SavedState  `json:",inline"`
}

// status returns the stored status. One that cannot be decoded is returned as empty, and so gets written again.
func (o *object) status() (s status) {
	written, _ := o.Object["status"].(map[string]any)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(written, &s) != nil {
		return status{}
	}
	return s
}

func (s status) reportsConflict(generation int64) bool {
	found := meta.FindStatusCondition(s.Conditions, accepted)
	return found != nil && found.ObservedGeneration == generation && found.Reason == string(config.Conflict)
}

// withResult returns the status for a result about that generation, and whether it differs from s.
func (s status) withResult(result config.Result, generation int64) (status, bool) {
	next := status{generation, slices.Clone(s.Conditions), truncateLines(result.Warnings), result.SavedState}
	set := func(kind, failure string, problems []string) {
		condition := metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: kind, ObservedGeneration: generation}
		if len(problems) > 0 {
			condition.Status = metav1.ConditionFalse
			condition.Reason = failure
			condition.Message = strings.Join(truncateLines(problems), "\n")
		}
		meta.SetStatusCondition(&next.Conditions, condition)
	}
	set(accepted, string(result.Reason), result.Problems)
	set(resolvedRefs, "NotFound", result.Unresolved)
	return next, !reflect.DeepEqual(s, next)
}

func truncateLines(lines []string) (short []string) {
	for _, line := range lines[:min(len(lines), maxLines)] {
		short = append(short, strings.ToValidUTF8(line[:min(len(line), maxLineLength)], ""))
	}
	if len(lines) > maxLines {
		short = append(short, fmt.Sprintf("and %d more", len(lines)-maxLines))
	}
	return short
}
