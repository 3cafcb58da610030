package wire_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

func decodeRequest(e *wire.Editor, request kmsg.Request) (h wire.RequestHeader, clientID []byte, err error) {
	size, err := wire.PeekSize(e)
	if err != nil {
		return h, nil, err
	}
	h, err = wire.PeekRequestHeader(e, size)
	if err != nil {
		return h, nil, err
	}
	clientID, err = wire.DecodeRequest(e, h, request)
	return h, bytes.Clone(clientID), err
}

func TestRequestsAreFramedAsKmsgFramesThem(t *testing.T) {
	for version := range int16(6) {
		for _, clientID := range [][]byte{nil, {}, []byte("client")} {
			request := &kmsg.SyncGroupRequest{
				Version: version, Group: "g", GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberAssignment: []byte("bytes")}},
			}
			formatter := kmsg.NewRequestFormatter()
			if clientID != nil {
				formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(string(clientID)))
			}
			want := formatter.AppendRequest(nil, request, 7)
			if got := wire.RequestFrame(7, clientID, request); !bytes.Equal(got, want) {
				t.Fatalf("version %d: got %q, want %q", version, got, want)
			}

			var pipe wiretest.Pipe
			for i, delivery := range wiretest.Every(1, want) {
				var decoded kmsg.SyncGroupRequest
				var h wire.RequestHeader
				var id []byte
				var err error
				pipe.Deliver(delivery, func(e *wire.Editor) { h, id, err = decodeRequest(e, &decoded) })
				if i < len(want)-1 {
					if !errors.Is(err, wire.ErrShort) {
						t.Fatalf("version %d, after %d bytes: %v", version, i+1, err)
					}
				} else if err != nil || !bytes.Equal(wire.RequestFrame(h.CorrelationID, id, &decoded), want) {
					t.Errorf("version %d: decoded %+v with client id %q and error %v", version, decoded, id, err)
				}
			}
		}
	}
}

func TestDecodedBytesOutliveTheProxysBuffer(t *testing.T) {
	frame := wire.ResponseFrame(1, &kmsg.SyncGroupResponse{Version: 5, MemberAssignment: []byte("assignment")})
	decoded := kmsg.SyncGroupResponse{Version: 5}
	var err error
	new(wiretest.Pipe).Deliver(wiretest.Delivery{frame}, func(e *wire.Editor) { err = wire.DecodeResponse(e, len(frame), &decoded) })
	if err != nil || string(decoded.MemberAssignment) != "assignment" {
		t.Errorf("got %q and error %v", decoded.MemberAssignment, err)
	}
}

func TestOnlyApiVersionsKeepsTheOldResponseHeader(t *testing.T) {
	for header, response := range map[int]kmsg.Response{8: &kmsg.ApiVersionsResponse{Version: 3}, 9: &kmsg.HeartbeatResponse{Version: 4}} {
		if got := len(wire.ResponseFrame(1, response)) - len(response.AppendTo(nil)); got != header {
			t.Errorf("%T has %d bytes before its body, want %d", response, got, header)
		}
	}
}

func TestBadFramesAreMalformed(t *testing.T) {
	for name, frame := range map[string]string{
		"a negative size":            "\xff\xff\xff\xff",
		"no room for a header":       "\x00\x00\x00\x03\x00\x0c\x00",
		"a client id past the frame": "\x00\x00\x00\x0a\x00\x0c\x00\x00\x00\x00\x00\x01\x00\x05",
		"no body":                    "\x00\x00\x00\x0a\x00\x0c\x00\x00\x00\x00\x00\x01\xff\xff",
	} {
		new(wiretest.Pipe).Deliver(wiretest.Delivery{[]byte(frame)}, func(e *wire.Editor) {
			if _, _, err := decodeRequest(e, new(kmsg.HeartbeatRequest)); !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}
