package apis

import (
	"regexp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

// TransactionFeature is the one feature flag that clients act on, and the only one that they are shown.
const TransactionFeature = "transaction.version"

var softwareName = regexp.MustCompile(`^[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?$`)

// Versions answers ApiVersions with what both the gateway and every broker accept. The cluster may be nil.
func Versions(cluster *policy.Cluster, request *kmsg.ApiVersionsRequest) *kmsg.ApiVersionsResponse {
	response := request.ResponseKind().(*kmsg.ApiVersionsResponse)
	named := softwareName.MatchString(request.ClientSoftwareName) && softwareName.MatchString(request.ClientSoftwareVersion)
	if request.Version >= 3 && !named || request.Version >= 5 && (request.ClusterID == nil) != (request.NodeID == -1) {
		response.ErrorCode = kerr.InvalidRequest.Code
		return response
	}
	for i := range table {
		row := &table[i]
		versions, ok := row.offered(cluster)
		if !ok {
			continue
		}
		if row.Key == kmsg.Produce {
			// librdkafka before 2.11.1 compresses only if it sees version 0. Brokers say the same (KAFKA-18659).
			versions.Min = 0
		}
		response.ApiKeys = append(response.ApiKeys, apiKey(row.Key, versions))
	}
	if cluster != nil && cluster.TransactionVersion > 0 {
		level := min(cluster.TransactionVersion, 2)
		response.FinalizedFeaturesEpoch = cluster.FeaturesEpoch
		response.FinalizedFeatures = []kmsg.ApiVersionsResponseFinalizedFeature{
			{Name: TransactionFeature, MinVersionLevel: level, MaxVersionLevel: level},
		}
	}
	return response
}

// VersionsTooNew answers an ApiVersions request of a version that the gateway does not know, in the layout of version 0.
func VersionsTooNew() *kmsg.ApiVersionsResponse {
	response := kmsg.NewPtrApiVersionsResponse()
	response.ErrorCode = kerr.UnsupportedVersion.Code
	response.ApiKeys = append(response.ApiKeys, apiKey(kmsg.ApiVersions, table[kmsg.ApiVersions].Versions))
	return response
}

func apiKey(key kmsg.Key, versions policy.VersionRange) kmsg.ApiVersionsResponseApiKey {
	return kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MinVersion: versions.Min, MaxVersion: versions.Max}
}
