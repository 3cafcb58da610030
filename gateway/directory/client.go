package directory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/policy"
)

const (
	metadataTimeout = 15 * time.Second
	// brokerTimeout is short, so that one dead broker does not delay the metadata of the others.
	brokerTimeout = 3 * time.Second
)

// snapshot is the result of one refresh.
type snapshot struct {
	cluster *policy.Cluster
	// brokerErrors has the error of each broker that did not answer.
	brokerErrors error
}

// clusterClient is the gateway's own Kafka client. It is not safe for concurrent use.
type clusterClient struct {
	access *Access
	client *kgo.Client
	last   *policy.Cluster
	dialer dialer
	// redial makes the next refresh open a new connection to each broker, because an open one can work when new ones fail.
	redial atomic.Bool
	// versions has each broker's last response, so that a broker with an old release still limits the versions while it is down.
	versions map[int32]*kmsg.ApiVersionsResponse
}

func (s *clusterClient) connect(seeds []string) (err error) {
	s.dialer.reset()
	s.redial.Store(false)
	options := []kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.ClientID(filter.ClientID), kgo.Dialer(s.dial), kgo.DisableClientMetrics(),
		kgo.RequestRetries(len(seeds)), kgo.RetryBackoffFn(func(int) time.Duration { return 0 }),
		kgo.RequestTimeoutOverhead(metadataTimeout / 3), kgo.ConnIdleTimeout(5 * time.Minute),
	}
	if s.access.Identity != nil {
		options = append(options, kgo.SASL(s.access.Identity))
	}
	s.client, err = kgo.NewClient(options...)
	return err
}

func (s *clusterClient) disconnect() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}

func (s *clusterClient) dial(ctx context.Context, _, address string) (net.Conn, error) {
	return s.dialer.dial(ctx, address, s.access.tls)
}

func (s *clusterClient) readSnapshot(ctx context.Context) (found snapshot, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the refresh panicked: %v", cause)
		}
	}()
	if s.client != nil && s.dialer.addressChanged(ctx) {
		s.disconnect()
	}
	if s.client != nil {
		// A failure here may only mean that the connections have closed since the last refresh, so reconnect.
		found, err = s.query(ctx)
		if err == nil {
			return found, nil
		}
	}
	found, err = s.reconnectAndQuery(ctx, s.access.Bootstrap)
	if err == nil || s.last == nil {
		return found, err
	}
	// The bootstrap brokers may have been removed, so try the last known brokers. Their addresses may belong to another cluster by
	// now, so compare the cluster id.
	before := s.last
	seeds := make([]string, len(s.last.Brokers))
	for i := range seeds {
		seeds[i] = hostPort(&before.Brokers[i])
	}
	if found, otherErr := s.reconnectAndQuery(ctx, seeds); otherErr == nil && found.cluster.ID == before.ID {
		return found, nil
	}
	s.disconnect()
	s.last = before
	return snapshot{}, err
}

func (s *clusterClient) reconnectAndQuery(ctx context.Context, seeds []string) (snapshot, error) {
	if err := s.connect(seeds); err != nil {
		return snapshot{}, err
	}
	found, err := s.query(ctx)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", err, filter.ErrBrokerClosed)
	}
	return found, err
}

func hostPort(broker *policy.Broker) string {
	return net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
}

func (s *clusterClient) query(ctx context.Context) (snapshot, error) {
	found, err := s.queryMetadata(ctx)
	if err == nil {
		found.brokerErrors = s.queryBrokers(ctx, found.cluster)
		if !slices.ContainsFunc(found.cluster.Brokers, func(b policy.Broker) bool { return b.Address.IsValid() }) {
			err = cmp.Or(found.brokerErrors, errors.New("the cluster lists no brokers"))
		}
	}
	if err != nil {
		s.disconnect() // so that the next refresh starts from the bootstrap addresses
		return snapshot{}, err
	}
	found.cluster.Departed = departedBrokers(s.last, found.cluster)
	s.last = found.cluster
	return found, nil
}

// maxDeparted bounds what is remembered of a cluster whose brokers keep getting new ids.
const maxDeparted = 1024

// departedBrokers lists the brokers that have left the cluster, the most recent first.
func departedBrokers(before, now *policy.Cluster) []policy.Broker {
	if before == nil || before.ID != now.ID {
		return nil
	}
	gone := slices.DeleteFunc(slices.Concat(before.Brokers, before.Departed), func(b policy.Broker) bool {
		_, listed := slices.BinarySearchFunc(now.Brokers, b.ID, func(b policy.Broker, id int32) int { return cmp.Compare(b.ID, id) })
		return listed
	})
	if len(gone) == 0 {
		return nil
	}
	return gone[:min(len(gone), maxDeparted)]
}

func (s *clusterClient) queryMetadata(ctx context.Context) (snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, s.client)
	if err != nil {
		return snapshot{}, err
	}
	found := snapshot{cluster: &policy.Cluster{Topics: make(map[string]policy.TopicID, len(metadata.Topics)), Partitions: map[string]int{}}}
	if metadata.ClusterID != nil {
		found.cluster.ID = *metadata.ClusterID
	}
	for _, topic := range metadata.Topics {
		if topic.Topic != nil {
			found.cluster.Topics[*topic.Topic] = topic.TopicID
			found.cluster.Partitions[*topic.Topic] = len(topic.Partitions)
			found.cluster.AllPartitions += len(topic.Partitions)
		}
	}
	for _, listed := range metadata.Brokers {
		broker := policy.Broker{ID: listed.NodeID, Host: listed.Host, Port: listed.Port}
		if listed.Rack != nil {
			broker.Rack = *listed.Rack
		}
		found.cluster.Brokers = append(found.cluster.Brokers, broker)
	}
	slices.SortFunc(found.cluster.Brokers, func(a, b policy.Broker) int { return cmp.Compare(a.ID, b.ID) })
	return found, nil
}

// queryBrokers fills in each broker's address, and the versions and features that they share.
func (s *clusterClient) queryBrokers(ctx context.Context, cluster *policy.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	answers, errs := make([]*kmsg.ApiVersionsResponse, len(cluster.Brokers)), make([]error, len(cluster.Brokers))
	redial := s.redial.Swap(false)
	var queries safe.Group
	for i := range cluster.Brokers {
		queries.Go(func() { answers[i], errs[i] = s.queryBroker(ctx, &cluster.Brokers[i], redial) })
	}
	queries.Wait()

	before := s.versions
	s.versions = map[int32]*kmsg.ApiVersionsResponse{}
	for i, broker := range cluster.Brokers {
		if answer := cmp.Or(answers[i], before[broker.ID]); answer != nil {
			s.versions[broker.ID] = answer
			intersectVersions(cluster, answer)
		}
	}
	return errors.Join(errs...)
}

func (s *clusterClient) queryBroker(ctx context.Context, broker *policy.Broker, redial bool) (*kmsg.ApiVersionsResponse, error) {
	address := hostPort(broker)
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = filter.ClientID, "1"
	answer, err := request.RequestWith(ctx, s.client.Broker(int(broker.ID)))
	if err == nil {
		err = kerr.ErrorForCode(answer.ErrorCode)
	}
	if err == nil && redial {
		err = s.tryNewConnection(ctx, address)
	}
	if err != nil {
		return nil, fmt.Errorf("broker %d at %s: %w", broker.ID, address, err)
	}
	reached := s.dialer.endpoint(address)
	broker.Address, broker.Certificate = reached.address, reached.certificate
	return answer, nil
}

// tryNewConnection tests that a new connection can be opened. After a failure the next refresh tests it again.
func (s *clusterClient) tryNewConnection(ctx context.Context, address string) error {
	conn, err := s.dial(ctx, "tcp", address)
	if err != nil {
		s.redial.Store(true)
		return err
	}
	_ = conn.Close() // it was only a test
	return nil
}

// intersectVersions reduces the cluster's API versions to those that this broker also supports, and keeps the newest features.
func intersectVersions(cluster *policy.Cluster, answer *kmsg.ApiVersionsResponse) {
	first := cluster.Versions == nil
	shared := map[int16]policy.VersionRange{}
	for _, key := range answer.ApiKeys {
		accepted := policy.VersionRange{Min: key.MinVersion, Max: key.MaxVersion}
		if first {
			shared[key.ApiKey] = accepted
		} else if others, known := cluster.Versions[key.ApiKey]; known {
			if both, ok := accepted.Overlap(others); ok {
				shared[key.ApiKey] = both
			}
		}
	}
	cluster.Versions = shared
	if first || answer.FinalizedFeaturesEpoch > cluster.FeaturesEpoch {
		cluster.FeaturesEpoch, cluster.TransactionVersion = answer.FinalizedFeaturesEpoch, 0
		for _, feature := range answer.FinalizedFeatures {
			if feature.Name == apis.TransactionFeature {
				cluster.TransactionVersion = feature.MaxVersionLevel
			}
		}
	}
}
