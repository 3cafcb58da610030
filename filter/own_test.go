package filter

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

func TestApiVersionsFromTheFutureIsToldWhichVersionToUse(t *testing.T) {
	s := newWorld(t).connect(firstPort)
	s.send(&kmsg.ApiVersionsRequest{Version: 99})
	if answer := receive[*kmsg.ApiVersionsResponse](s, versions()); answer.ErrorCode != kerr.UnsupportedVersion.Code || len(answer.ApiKeys) != 1 {
		t.Errorf("got %+v", answer)
	}
	s.authenticate()
}

func TestApiVersionsWaitsForADirectoryThatIsStarting(t *testing.T) {
	w := newWorld(t)
	w.cluster = nil
	w.publish()
	s := w.connect(firstPort)
	s.send(versions())
	w.cluster = newCluster()
	w.cluster.Versions[kmsg.Fetch.Int16()] = policy.VersionRange{Min: 4, Max: 11}
	w.publish()
	if keys := receive[*kmsg.ApiVersionsResponse](s, versions()).ApiKeys; !slices.ContainsFunc(keys, func(k kmsg.ApiVersionsResponseApiKey) bool {
		return k.ApiKey == kmsg.Fetch.Int16() && k.MaxVersion == 11
	}) {
		t.Errorf("got %+v", keys)
	}
}

func TestWithNoClusterAClientAuthenticatesAndIsThenClosedWithoutAnError(t *testing.T) {
	w := newWorld(t)
	w.cluster = nil
	w.publish()
	s := w.connect(firstPort)
	s.send(versions())
	w.pass(versionsTimeout)
	s.answerTo(versions())
	s.authenticate().send(heartbeat())
	w.pass(directoryTimeout)
	s.expectOpen(false)
	if len(s.toClient) > 0 {
		t.Errorf("the client was told %q", s.toClient)
	}
	w.lastEvent(BrokerFault)
}

func TestOnlyAnAuthenticatedClientLearnsThatItMeantAnotherBroker(t *testing.T) {
	s := newWorld(t).connect(firstPort)
	codeFor := func(cluster string, node int32) int16 {
		return call[*kmsg.ApiVersionsResponse](s, &kmsg.ApiVersionsRequest{
			Version: 5, ClientSoftwareName: "test", ClientSoftwareVersion: "1", ClusterID: &cluster, NodeID: node,
		}).ErrorCode
	}
	outsider := codeFor("other", 1)
	s.authenticate()
	got, again := []int16{outsider, codeFor("cluster", 1), codeFor("other", 1), codeFor("cluster", 2)}, kerr.RebootstrapRequired.Code
	if want := []int16{0, 0, again, again}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALoopOnApiVersionsIsSlowed(t *testing.T) {
	s := newWorld(t).linked()
	s.send(slices.Repeat([]kmsg.Request{versions()}, 1000)...)
	answered := 0
	for s.pass(10 * time.Second); len(s.toClient) > 0; answered++ {
		s.cut(&s.toClient)
	}
	if answered < 30 || answered > 100 {
		t.Errorf("%d were answered in 10 s", answered)
	}
}
