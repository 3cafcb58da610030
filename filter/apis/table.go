package apis

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// API is the gateway's decision on one Kafka API.
type API struct {
	Key      kmsg.Key
	Versions policy.VersionRange
	// Withheld says why the API, or its versions above the range, never reach a broker.
	Withheld string

	own     bool // the connection answers it itself
	handler handler
	cost    exchange.Cost
}

// handler relays one API. Both methods consume their frame, or return a wait or an error.
type handler interface {
	request(x *Exchange, e *wire.Editor) (wait.Wait, error)
	response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error)
}

const (
	forBrokers     = "for brokers and controllers"
	administration = "administers the cluster"
	showsOthers    = "shows other clients' activity"
	telemetry      = "would be credited to the gateway"
	streams        = "belongs to the group protocol of Kafka Streams"
)

// table has a row for every key that kmsg knows. ApiVersions, enforcement, costs and the manual all come from it.
var table = index(
	relayed(kmsg.Produce, 3, 13, datapath.Cost, produce{}),
	relayed(kmsg.Fetch, 4, 18, datapath.Cost, fetch{}),
	relayed(kmsg.ListOffsets, 0, 11, lookupCost, decoded(listOffsets)),
	relayed(kmsg.Metadata, 0, 13, lookupCost, decoded(metadata)),
	relayed(kmsg.OffsetCommit, 0, 10, logWriteCost, decoded(offsetCommit)),
	relayed(kmsg.OffsetFetch, 0, 10, coordinatorCost, decoded(offsetFetch)),
	relayed(kmsg.FindCoordinator, 0, 6, lookupCost, decoded(findCoordinator)),
	relayed(kmsg.JoinGroup, 0, 9, withHashedKeys(coordinatorCost), decoded(joinGroup)),
	relayed(kmsg.Heartbeat, 0, 4, coordinatorCost, decoded(heartbeat)),
	relayed(kmsg.LeaveGroup, 0, 5, logWriteCost, decoded(leaveGroup)),
	relayed(kmsg.SyncGroup, 0, 5, coordinatorCost, decoded(syncGroup)),
	relayed(kmsg.DescribeGroups, 0, 6, coordinatorCost, decoded(describeGroups)),
	relayed(kmsg.ListGroups, 0, 5, fanOutCost, decoded(listGroups)),
	relayed(kmsg.InitProducerID, 0, 5, logWriteCost, decoded(initProducerID)),
	relayed(kmsg.OffsetForLeaderEpoch, 0, 4, withHashedKeys(lookupCost), decoded(offsetForLeaderEpoch)),
	withholdNewer(relayed(kmsg.AddPartitionsToTxn, 0, 3, withHashedKeys(logWriteCost), decoded(addPartitionsToTxn)), forBrokers),
	relayed(kmsg.AddOffsetsToTxn, 0, 4, logWriteCost, decoded(addOffsetsToTxn)),
	relayed(kmsg.EndTxn, 0, 5, logWriteCost, decoded(endTxn)),
	relayed(kmsg.TxnOffsetCommit, 0, 6, logWriteCost, decoded(txnOffsetCommit)),
	relayed(kmsg.DeleteGroups, 0, 3, deletionCost, decoded(deleteGroups)),
	relayed(kmsg.OffsetDelete, 0, 0, withHashedKeys(logWriteCost), decoded(offsetDelete)),
	relayed(kmsg.DescribeCluster, 0, 2, lookupCost, decoded(describeCluster)),
	relayed(kmsg.DescribeConfigs, 0, 4, fanOutCost, decoded(describeConfigs)),
	relayed(kmsg.DescribeTopicPartitions, 0, 0, lookupCost, decoded(describeTopicPartitions)),
	relayed(kmsg.ConsumerGroupHeartbeat, 0, 1, coordinatorCost, decoded(consumerGroupHeartbeat)),
	relayed(kmsg.ConsumerGroupDescribe, 0, 1, coordinatorCost, decoded(consumerGroupDescribe)),
	// Version 0 of the next four was a preview in Kafka 4.0, which later brokers and clients have dropped.
	relayed(kmsg.ShareGroupHeartbeat, 1, 1, coordinatorCost, decoded(shareGroupHeartbeat)),
	relayed(kmsg.ShareGroupDescribe, 1, 1, coordinatorCost, decoded(shareGroupDescribe)),
	relayed(kmsg.ShareFetch, 1, 2, withHashedKeys(datapath.Cost), shareFetcher{decoded(shareFetch)}),
	relayed(kmsg.ShareAcknowledge, 1, 2, withHashedKeys(logWriteCost), decoded(shareAcknowledge)),
	relayed(kmsg.DescribeShareGroupOffsets, 0, 1, withHashedKeys(fanOutCost), decoded(describeShareGroupOffsets)),
	relayed(kmsg.AlterShareGroupOffsets, 0, 0, withHashedKeys(fanOutCost), decoded(alterShareGroupOffsets)),
	relayed(kmsg.DeleteShareGroupOffsets, 0, 0, withHashedKeys(fanOutCost), decoded(deleteShareGroupOffsets)),

	own(kmsg.SASLHandshake, 0, 1),
	own(kmsg.ApiVersions, 0, 5),
	own(kmsg.SASLAuthenticate, 0, 2),

	withheld(forBrokers,
		kmsg.LeaderAndISR, kmsg.StopReplica, kmsg.UpdateMetadata, kmsg.ControlledShutdown, kmsg.WriteTxnMarkers, kmsg.Vote,
		kmsg.BeginQuorumEpoch, kmsg.EndQuorumEpoch, kmsg.AlterPartition, kmsg.Envelope, kmsg.FetchSnapshot,
		kmsg.BrokerRegistration, kmsg.BrokerHeartbeat, kmsg.AllocateProducerIDs, kmsg.ControllerRegistration,
		kmsg.AssignReplicasToDirs, kmsg.UpdateRaftVoter, kmsg.InitializeShareGroupState, kmsg.ReadShareGroupState,
		kmsg.WriteShareGroupState, kmsg.DeleteShareGroupState, kmsg.ReadShareGroupStateSummary),
	withheld(administration,
		kmsg.CreateTopics, kmsg.DeleteTopics, kmsg.DeleteRecords, kmsg.DescribeACLs, kmsg.CreateACLs, kmsg.DeleteACLs,
		kmsg.AlterConfigs, kmsg.AlterReplicaLogDirs, kmsg.DescribeLogDirs, kmsg.CreatePartitions,
		kmsg.CreateDelegationToken, kmsg.RenewDelegationToken, kmsg.ExpireDelegationToken, kmsg.DescribeDelegationToken,
		kmsg.ElectLeaders, kmsg.IncrementalAlterConfigs, kmsg.AlterPartitionAssignments, kmsg.ListPartitionReassignments,
		kmsg.DescribeClientQuotas, kmsg.AlterClientQuotas, kmsg.DescribeUserSCRAMCredentials, kmsg.AlterUserSCRAMCredentials,
		kmsg.DescribeQuorum, kmsg.UpdateFeatures, kmsg.UnregisterBroker, kmsg.ListConfigResources, kmsg.AddRaftVoter,
		kmsg.RemoveRaftVoter, kmsg.UnregisterController),
	withheld(showsOthers, kmsg.DescribeProducers, kmsg.DescribeTransactions, kmsg.ListTransactions),
	withheld(telemetry, kmsg.GetTelemetrySubscriptions, kmsg.PushTelemetry),
	withheld(streams, kmsg.StreamsGroupHeartbeat, kmsg.StreamsGroupDescribe, kmsg.StreamsGroupTopologyDescriptionUpdate),
)

func relayed(key kmsg.Key, lowest, highest int16, c exchange.Cost, h handler) []API {
	return []API{{Key: key, Versions: policy.VersionRange{Min: lowest, Max: highest}, handler: h, cost: c}}
}

func own(key kmsg.Key, lowest, highest int16) []API {
	return []API{{Key: key, Versions: policy.VersionRange{Min: lowest, Max: highest}, own: true}}
}

func withholdNewer(row []API, why string) []API {
	row[0].Withheld = why
	return row
}

func withheld(why string, keys ...kmsg.Key) []API {
	rows := make([]API, len(keys))
	for i, key := range keys {
		rows[i] = API{Key: key, Withheld: why}
	}
	return rows
}

func index(groups ...[]API) (rows [kmsg.MaxKey + 1]API) {
	for _, group := range groups {
		for _, row := range group {
			rows[row.Key] = row
		}
	}
	return rows
}

// offered gives the versions that clients may use. With no cluster to ask, they are the gateway's own.
func (a *API) offered(cluster *policy.Cluster) (policy.VersionRange, bool) {
	if a.handler == nil || cluster == nil {
		return a.Versions, a.own || a.handler != nil
	}
	brokers, ok := cluster.Versions[a.Key.Int16()]
	if !ok {
		return policy.VersionRange{}, false
	}
	return a.Versions.Overlap(brokers)
}

// Offers reports whether clients may send that version of that API.
func Offers(cluster *policy.Cluster, key, version int16) bool {
	if key < 0 || key > kmsg.MaxKey {
		return false
	}
	versions, ok := table[key].offered(cluster)
	return ok && versions.Contains(version)
}
