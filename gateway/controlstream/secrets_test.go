package controlstream

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
)

var password = &api.Secret{Source: &api.Secret_File{File: "password"}}

// runScript takes steps such as "1 A 5", in which control plane 1 sends the value A as written at time 5, and "1 down".
func runScript(script string) *GroupSecrets {
	s := NewGroupSecrets(func() {})
	for step := range strings.SplitSeq(script, ", ") {
		var (
			address, value string
			written        int64
		)
		if _, err := fmt.Sscan(step, &address, &value, &written); err != nil {
			s.disconnect(address, value == "gone")
			continue
		}
		s.Update(address, &api.GroupState{Secrets: map[string]*api.SecretValue{
			"file password": {Value: []byte(value), Written: timestamppb.New(time.Unix(written, 0))},
		}})
	}
	return s
}

func TestAStaleControlPlaneBringsBackNoOldValue(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"the first to rotate is used":             {"1 A 1, 2 A 1, 1 B 2", "B"},
		"a stale one reconnects":                  {"1 A 1, 2 A 1, 1 B 2, 2 down, 2 A 1", "B"},
		"and the fresh one is down":               {"1 A 1, 2 A 1, 1 B 2, 1 down, 2 down, 2 A 1", "B"},
		"its old file has a new date":             {"1 A 1, 1 B 2, 2 A 9", "B"},
		"a new gateway hears the stale one first": {"2 A 1, 1 B 2", "B"},
		"or last":                             {"1 B 2, 2 A 1", "B"},
		"one lags a rotation behind":          {"1 A 1, 2 A 1, 1 B 2, 1 C 3, 2 B 4", "C"},
		"one restarts with an old file":       {"1 B 2, 2 B 2, 1 down, 2 down, 2 A 1", "B"},
		"a stale one leaps ahead":             {"1 B 2, 2 A 1, 1 down, 2 C 3", "C"},
		"a rollback waits for both":           {"1 A 1, 1 B 2, 2 B 2, 1 A 3", "B"},
		"and then holds":                      {"1 A 1, 1 B 2, 2 B 2, 1 A 3, 2 A 3", "A"},
		"a rollback while the other is down":  {"1 A 1, 1 B 2, 2 B 2, 2 down, 1 A 1", "A"},
		"the only one restarts with a backup": {"1 A 1, 1 B 2, 1 down, 1 A 1", "A"},
		"the other's address has gone":        {"1 A 1, 2 B 2, 2 gone, 1 down, 1 A 1", "A"},
		"a slow clock only delays":            {"1 A 5, 2 A 5, 1 B 2, 2 B 2", "B"},
	} {
		if got, err := runScript(c.script).Read(password); got != c.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAConflictNamesTheControlPlaneAndNotTheValue(t *testing.T) {
	got := strings.Join(runScript("first hunter1 1, second hunter2 2").conflicts(), "\n")
	if got != "the control plane at first has another value of file password than the one in use" {
		t.Errorf("got %q", got)
	}
}

func TestASecretIsKeptWhileItIsUsedOrOffered(t *testing.T) {
	s := runScript("1 A 1")
	keptIf := func(used bool) bool {
		s.Forget(func(string) bool { return used })
		_, err := s.Read(password)
		return err == nil
	}
	offered := keptIf(false)
	s.Update("1", &api.GroupState{})
	if used, neither := keptIf(true), keptIf(false); !offered || !used || neither {
		t.Errorf("kept when offered: %v, when used: %v, when neither: %v", offered, used, neither)
	}
}

func TestAGroupIsAsLargeAsTheBestInformedConnectedControlPlaneSays(t *testing.T) {
	s := NewGroupSecrets(func() {})
	s.Update("older", &api.GroupState{Gateways: 5})
	s.Update("just started", &api.GroupState{Gateways: 2})
	both := s.Gateways()
	s.disconnect("older", false)
	if both != 5 || s.Gateways() != 2 {
		t.Errorf("it has %d gateways by both, and %d once the older is down", both, s.Gateways())
	}
}
