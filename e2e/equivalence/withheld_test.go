//go:build e2e

package equivalence

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// unknownRequest has a key that kmsg does not know.
type unknownRequest struct {
	kmsg.ListGroupsRequest

	key int16
}

func (r *unknownRequest) Key() int16 { return r.key }

// unofferedRequests returns a request for each key and version that is not offered, and for those just outside what kmsg knows.
func unofferedRequests(t *testing.T) (requests []kmsg.Request) {
	apis := offered(t)
	for key := range int16(kmsg.MaxKey + 1) {
		for version := int16(-1); version <= kmsg.RequestForKey(key).MaxVersion()+1; version++ {
			// Produce is listed from version 0, and accepted from 3.
			if key == kmsg.Produce.Int16() && version < 3 || !slices.ContainsFunc(apis, func(api kmsg.ApiVersionsResponseApiKey) bool {
				return api.ApiKey == key && api.MinVersion <= version && version <= api.MaxVersion
			}) {
				request := kmsg.RequestForKey(key)
				request.SetVersion(version)
				requests = append(requests, request)
			}
		}
	}
	for _, key := range []int16{math.MinInt16, -1, kmsg.MaxKey + 1, math.MaxInt16} {
		requests = append(requests, &unknownRequest{key: key})
	}
	return requests
}

// arrivals counts the requests with the client id "stray" that the broker has served, and all that it could not read.
func arrivals() (served, unread int) {
	log := cluster.Log(brokerID)
	return strings.Count(log, `"clientId":"stray"`), strings.Count(log, "Closing socket for")
}

// sendUnoffered returns at the start of an answer, or when the connection closes.
func sendUnoffered(t *testing.T, conn *testbed.Conn, request kmsg.Request) {
	_, err := conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("stray")).AppendRequest(nil, request, 0))
	testbed.Must(t, err)
	if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("key %d at version %d got neither an answer nor a close", request.Key(), request.GetVersion())
	}
	_ = conn.Close()
}

func TestNoOtherKeyOrVersionReachesTheBroker(t *testing.T) {
	servedBefore, unreadBefore := arrivals()
	requests := unofferedRequests(t)
	for _, request := range requests {
		conn := viaGateway.authenticate(t)
		// With this the gateway has a broker connection, on which it could pass the next request on.
		testbed.MustAsk[kmsg.Response](t, conn, testbed.MetadataRequest(12, orders))
		sendUnoffered(t, conn, request)
	}

	// One request of each kind is meant to arrive, which proves that the broker's log would show it.
	sendUnoffered(t, viaGateway.authenticate(t), testbed.MetadataRequest(12, orders))
	sendUnoffered(t, superuser(t), &unknownRequest{key: math.MaxInt16})
	testbed.Eventually(t, func() error {
		if served, unread := arrivals(); served != servedBefore+1 || unread != unreadBefore+1 {
			return fmt.Errorf("the broker served %d and could not read %d, want one of each", served-servedBefore, unread-unreadBefore)
		}
		return nil
	})
	t.Logf("sent %d requests that are not offered", len(requests))
}
