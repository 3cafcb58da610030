package filter

import (
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
)

func TestAJoinGroupMayGoUnansweredForAsLongAsARebalanceTakes(t *testing.T) {
	s := newWorld(t).linked()
	join := &kmsg.JoinGroupRequest{Version: 5, Group: "readers", ProtocolType: "consumer"}
	s.send(join)
	s.pass(time.Hour)
	s.brokerAnswers()
	s.answerTo(join)
	s.expectOpen(true)
}

// Java keeps the highest ids for its own SASL requests, and wraps round to negative ones.
func TestAClientMayUseAnyCorrelationId(t *testing.T) {
	s := newWorld(t).linked()
	for _, id := range []int32{math.MaxInt32 - 7, math.MaxInt32, math.MinInt32, -1, 0, 0} {
		s.write(wire.RequestFrame(id, nil, heartbeat()))
		s.brokerAnswers()
		if _, got := s.answerTo(heartbeat()); got != id {
			t.Errorf("request %d was answered as %d", id, got)
		}
	}
}

func TestAClientThatReadsNothingIsClosedAfterTheIdleTimeout(t *testing.T) {
	w := newWorld(t)
	stuck, slow := w.linked(), w.linked()
	for _, congested := range []bool{true, false, true} {
		stuck.congested, slow.congested = true, congested
		stuck.call(input{})
		slow.call(input{})
		w.pass(IdleTimeout / 2)
	}
	stuck.expectOpen(false)
	slow.expectOpen(true)
}
