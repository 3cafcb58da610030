package directory

import (
	"context"
	"log/slog"
	"maps"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

func startDirectory(t *testing.T, fake *testbed.Fake) (*Directory, chan *policy.Cluster) {
	published := make(chan *policy.Cluster, 100)
	d := New(&Access{Bootstrap: fake.ListenAddrs()}, slog.New(slog.DiscardHandler), func(c *policy.Cluster) { published <- c })
	var running sync.WaitGroup
	running.Go(func() { d.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return d, published
}

func refreshAndWait(d *Directory) {
	done := make(chan struct{})
	d.Refresh(func() { close(done) })
	<-done
}

func TestADirectoryPublishesTheClusterAndThenOnlyItsChanges(t *testing.T) {
	t.Parallel()
	fake := testbed.StartFake(t, 2, kfake.SeedTopics(1, "orders"))
	d, published := startDirectory(t, fake)
	first := <-published
	if first.Topics["orders"] != fake.TopicInfo("orders").TopicID || first.Brokers[1].Address != netip.MustParseAddrPort(fake.ListenAddrs()[1]) {
		t.Errorf("found %+v", first)
	}
	refreshAndWait(d)
	if len(published) > 0 {
		t.Error("the same cluster was published again")
	}
	fake.AddBroker(7)
	refreshAndWait(d)
	if len(published) != 1 || !(<-published).Brokers[2].Address.IsValid() {
		t.Error("the new broker was not published")
	}
}

func TestConcurrentRequestsShareOneRefresh(t *testing.T) {
	t.Parallel()
	fake := testbed.StartFake(t, 1)
	var refreshes atomic.Int32
	fake.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		refreshes.Add(1)
		return nil, nil, false
	})
	began := time.Now()
	d, _ := startDirectory(t, fake)
	var queries sync.WaitGroup
	for range 1000 {
		queries.Go(func() { refreshAndWait(d) })
	}
	queries.Wait()
	if allowed := 1 + int32(time.Since(began)/minRefreshGap); refreshes.Load() > allowed {
		t.Errorf("%d refreshes, where %d were allowed", refreshes.Load(), allowed)
	}
}

func TestACallerOfAStoppedDirectoryDoesNotWaitForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New(&Access{}, slog.New(slog.DiscardHandler), func(*policy.Cluster) {})
		ctx, stop := context.WithCancel(t.Context())
		stop()
		d.Run(ctx)
		start := time.Now()
		refreshAndWait(d)
		if waited := time.Since(start); waited != minRefreshGap {
			t.Errorf("waited %v", waited)
		}
	})
}

func TestOnlyVersionsThatEveryBrokerAcceptsAreKept(t *testing.T) {
	key := func(key, lowest, highest int16) kmsg.ApiVersionsResponseApiKey {
		return kmsg.ApiVersionsResponseApiKey{ApiKey: key, MinVersion: lowest, MaxVersion: highest}
	}
	cluster := &policy.Cluster{}
	intersectVersions(cluster, &kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{key(0, 0, 9), key(1, 0, 3), key(2, 0, 1)}})
	intersectVersions(cluster, &kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{key(0, 3, 13), key(1, 4, 18), key(3, 0, 1)}})
	if !maps.Equal(cluster.Versions, map[int16]policy.VersionRange{0: {Min: 3, Max: 9}}) {
		t.Errorf("got %v", cluster.Versions)
	}
}

func TestAWrongPasswordIsExplainedAndNotShown(t *testing.T) {
	fake := testbed.StartFake(t, 1, kfake.EnableSASL(), kfake.Superuser(policy.ScramSHA512, "gateway", "the right one"))
	inspect := func(password string) ([32]byte, error) {
		t.Setenv("PASSWORD", password)
		access, err := NewAccess(&api.Cluster{Bootstrap: fake.ListenAddrs(), Sasl: &api.ClusterSasl{
			Mechanism: policy.ScramSHA512, Username: "gateway", Password: &api.Secret{Source: &api.Secret_Env{Env: "PASSWORD"}},
		}}, secret.Read)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err = Inspect(ctx, access)
		return access.Key, err
	}
	right, err := inspect("the right one")
	if err != nil {
		t.Fatal(err)
	}
	wrong, err := inspect("hunter2")
	if err == nil || !strings.Contains(err.Error(), "password") || strings.Contains(err.Error(), "hunter2") || wrong == right {
		t.Errorf("got %v", err)
	}
}

func TestARefreshFindsAClusterWhoseBootstrapBrokerHasGone(t *testing.T) {
	t.Parallel()
	fake := testbed.StartFake(t, 3)
	s := &clusterClient{access: &Access{Bootstrap: fake.ListenAddrs()[:1]}}
	defer s.disconnect()
	_, err := s.readSnapshot(t.Context())
	testbed.Must(t, err)
	testbed.Must(t, fake.RemoveNode(0))
	s.disconnect()
	if found, err := s.readSnapshot(t.Context()); err != nil || len(found.cluster.Brokers) != 2 {
		t.Fatalf("found %+v, %v", found.cluster, err)
	}
	s.disconnect()
	s.last.ID = "the cluster that had these addresses before"
	if _, err := s.readSnapshot(t.Context()); err == nil {
		t.Error("another cluster was taken for it")
	}
}
