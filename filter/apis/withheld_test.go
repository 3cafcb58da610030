package apis

import (
	"errors"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

// askWithheld returns the gateway's own answer, or nil if it closes instead.
func askWithheld(t failer, request kmsg.Request) kmsg.Response {
	frame := wire.RequestFrame(7, nil, request)
	var e wire.Editor
	e.Begin(&wire.Backlog{}, [][]byte{frame})
	header, _ := wire.PeekRequestHeader(&e, len(frame))
	x := new(Exchange)
	x.Reset(header)
	_, err := newSession(t, producible, consumable).TakeRequest(x, &e, exchange.Conditions{BrokerReady: true})
	if edit := e.Finish(false); len(edit.Pieces) > 0 || err != nil && !errors.Is(err, ErrNotOffered) {
		t.Fatalf("%T: %v, and %d pieces for the broker", request, err, len(edit.Pieces))
	}
	if err != nil {
		return nil
	}
	response := request.ResponseKind()
	e.Begin(&wire.Backlog{}, [][]byte{x.Answer})
	if err := wire.DecodeResponse(&e, len(x.Answer), response); err != nil {
		t.Fatalf("%T: %v", response, err)
	}
	return response
}

func withOneOfEverything(v reflect.Value) {
	for _, field := range v.Fields() {
		if field.Kind() == reflect.Slice {
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
			if field.Index(0).Kind() == reflect.Struct {
				withOneOfEverything(field.Index(0))
			}
		}
	}
}

func TestEveryWithheldAPIIsAnsweredWithAnErrorAtEveryVersion(t *testing.T) {
	for _, row := range table {
		request := kmsg.RequestForKey(row.Key.Int16())
		if row.handler != nil || row.own || request == nil {
			continue
		}
		withOneOfEverything(reflect.ValueOf(request).Elem())
		for version := range request.MaxVersion() + 1 {
			request.SetVersion(version)
			refused := false
			if response := askWithheld(t, request); response != nil {
				wiretest.Visit(response, func(name string, v reflect.Value) {
					refused = refused || name == "ErrorCode" && v.Int() == int64(kerr.ClusterAuthorizationFailed.Code)
				})
			}
			if !refused {
				t.Errorf("%T v%d", request, version)
			}
		}
	}
}

func TestAWithheldRequestWithNoPlaceForAnErrorIsNotAnswered(t *testing.T) {
	if response := askWithheld(t, &kmsg.CreateTopicsRequest{}); response != nil {
		t.Errorf("%+v reads as a success", response)
	}
}

func TestAHugeWithheldRequestIsNotWorthAnAnswer(t *testing.T) {
	if askWithheld(t, &kmsg.DeleteTopicsRequest{TopicNames: make([]string, maxWithheldEntries+1)}) != nil {
		t.Error("it was answered")
	}
}

func TestEachEntryOfAWithheldRequestIsRefusedUnderItsOwnName(t *testing.T) {
	code := kerr.ClusterAuthorizationFailed.Code
	created := askWithheld(t, &kmsg.CreateTopicsRequest{Version: 7, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "a"}, {Topic: "b"}}}).(*kmsg.CreateTopicsResponse)
	if len(created.Topics) != 2 || created.Topics[1].Topic != "b" || created.Topics[1].ErrorCode != code {
		t.Errorf("%+v", created)
	}
	trimmed := askWithheld(t, &kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: "a", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: 4}}},
	}}).(*kmsg.DeleteRecordsResponse)
	if p := trimmed.Topics[0].Partitions[0]; p.Partition != 4 || p.ErrorCode != code {
		t.Errorf("%+v", trimmed)
	}
	deleted := askWithheld(t, &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"a"}}).(*kmsg.DeleteTopicsResponse)
	if topic := deleted.Topics[0]; *topic.Topic != "a" || topic.ErrorCode != code {
		t.Errorf("%+v", deleted)
	}
	described := askWithheld(t, &kmsg.StreamsGroupDescribeRequest{Groups: []string{"g"}}).(*kmsg.StreamsGroupDescribeResponse)
	if g := described.Groups[0]; g.Group != "g" || g.ErrorCode != code {
		t.Errorf("%+v", described)
	}
}
