package kube

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/headgate/headgate/internal/testbed"
)

func appliedAs(t *testing.T, written, stored string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	testbed.Must(t, json.Unmarshal([]byte(`{"spec": `+stored+`}`), &o.Object))
	o.SetAnnotations(map[string]string{lastApplied: `{"metadata": {"creationTimestamp": null}, "spec": ` + written + `}`})
	return o
}

func TestTheBareKeysThatKubectlTookOutComeBack(t *testing.T) {
	for _, c := range []struct{ name, written, stored, want string }{
		{"a setting", `{"allowFrom":null}`, `{}`, `{"allowFrom":null}`},
		{"in a block", `{"tls":{"clientCa":null,"key":1}}`, `{"tls":{"key":1}}`, `{"tls":{"clientCa":null,"key":1}}`},
		{"in a list", `{"credentials":[{},{"expires":null}]}`, `{"credentials":[{},{}]}`, `{"credentials":[{},{"expires":null}]}`},
		{"not one that has since been filled in", `{"allowFrom":null}`, `{"allowFrom":["a"]}`, `{"allowFrom":["a"]}`},
		{"not what has since been removed", `{"consume":{},"produce":{"acks":"all","quota":null},"x":[1,{"y":null}]}`, `{"x":[1]}`, `{"x":[1]}`},
		{"not into another type", `{"a":{"b":null},"c":[{"d":null}]}`, `{"a":[],"c":{}}`, `{"a":[],"c":{}}`},
		{"not from a damaged annotation", `{"allowFrom":null`, `{}`, `{}`},
	} {
		o := appliedAs(t, c.written, c.stored)
		restoreBareKeys(o)
		if got, err := json.Marshal(o.Object["spec"]); string(got) != c.want {
			t.Errorf("%s: got %s and %v, want %s", c.name, got, err, c.want)
		}
	}
}

func TestABareKeyIsAChangeWithinAGeneration(t *testing.T) {
	if before := appliedAs(t, `{}`, `{}`); sameSpec(before, appliedAs(t, `{"allowFrom":null}`, `{}`)) || !sameSpec(before, before.DeepCopy()) {
		t.Error("specs are not told apart by their bare keys")
	}
}
