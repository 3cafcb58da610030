package filter

import (
	"runtime"
	"testing"
	"weak"

	"github.com/headgate/headgate/policy"
)

func TestASpareEntryKeepsNoTopicOfTheRequestThatUsedItAlive(t *testing.T) {
	w := newWorld(t)
	topic := weak.Make(w.catalog.ByName(w.catalog.Policy.Credential("acme").Subscription, policy.Consume, []byte("orders")))
	s := w.linked()
	s.send(fetch())
	s.brokerAnswers()
	s.answerTo(fetch())
	s.conn.Closed("", w.now)
	w.sockets, w.jobs = nil, nil
	w.publish()
	w.connect(firstPort)
	runtime.GC()
	if topic.Value() != nil || len(w.out.entries) == 0 {
		t.Errorf("%d spare entries, and the old catalog's topic is %v", len(w.out.entries), topic.Value())
	}
	runtime.KeepAlive(w)
}
