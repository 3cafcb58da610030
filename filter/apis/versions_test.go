package apis

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

func TestClientsAreOfferedWhatBothGatewayAndBrokersAccept(t *testing.T) {
	cluster := &policy.Cluster{Versions: map[int16]policy.VersionRange{
		0: {Min: 0, Max: 9}, 1: {Min: 6, Max: 99}, 2: {Min: 50, Max: 99}, 19: {Min: 0, Max: 7}, 24: {Min: 0, Max: 5},
	}}
	offered := map[int16]policy.VersionRange{}
	for _, k := range Versions(cluster, &kmsg.ApiVersionsRequest{}).ApiKeys {
		offered[k.ApiKey] = policy.VersionRange{Min: k.MinVersion, Max: k.MaxVersion}
	}
	expect(t, "offered", offered, map[int16]policy.VersionRange{
		0: {Min: 0, Max: 9}, 1: {Min: 6, Max: 18}, 24: {Min: 0, Max: 3}, 17: {Min: 0, Max: 1}, 18: {Min: 0, Max: 5}, 36: {Min: 0, Max: 2},
	})

	for key := int16(-1); key <= kmsg.MaxKey+1; key++ {
		for version := int16(-1); version < 20; version++ {
			versions, listed := offered[key]
			// Produce is listed from version 0 for old librdkafka's sake, and accepted from 3.
			want := listed && versions.Contains(version) && (key != 0 || version >= 3)
			if Offers(cluster, key, version) != want {
				t.Errorf("key %d, version %d: accepted is not %v", key, version, want)
			}
		}
	}
}

func TestTheTransactionFeatureIsShownUpToTheLevelThatIsKnown(t *testing.T) {
	request := &kmsg.ApiVersionsRequest{Version: 4, ClientSoftwareName: "a", ClientSoftwareVersion: "1.0"}
	for level, want := range map[int16][]int16{0: nil, 1: {1}, 2: {2}, 3: {2}} {
		expect(t, "level", valuesOf[int16](Versions(&policy.Cluster{TransactionVersion: level}, request), "MaxVersionLevel"), want)
	}
}

func TestAnInvalidApiVersionsRequestIsToldSo(t *testing.T) {
	for _, request := range []*kmsg.ApiVersionsRequest{
		{Version: 3, ClientSoftwareName: "a b", ClientSoftwareVersion: "1"},
		{Version: 3, ClientSoftwareName: "a"},
		{Version: 5, ClientSoftwareName: "a", ClientSoftwareVersion: "1", NodeID: 1},
		{Version: 5, ClientSoftwareName: "a", ClientSoftwareVersion: "1", NodeID: -1, ClusterID: new("c")},
	} {
		expect(t, "error", Versions(nil, request).ErrorCode, kerr.InvalidRequest.Code)
	}
}

func TestATooNewApiVersionsRequestGetsTheRangeInTheOldestLayout(t *testing.T) {
	expect(t, "body", VersionsTooNew().AppendTo(nil), []byte{0, 35, 0, 0, 0, 1, 0, 18, 0, 0, 0, 5})
}
