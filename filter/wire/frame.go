package wire

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// SizeBytes is the length of the size that starts every frame.
const SizeBytes = 4

// RequestHeader is the fixed start of a request.
type RequestHeader struct {
	// Size counts the whole frame, its size field included.
	Size          int
	Key, Version  int16
	CorrelationID int32
}

// RequestHeaderBytes is the length of a RequestHeader on the wire.
const RequestHeaderBytes = SizeBytes + 8

// PeekSize reads the length of the next frame, its size field included.
func PeekSize(e *Editor) (int, error) {
	r := e.Reader(SizeBytes, false)
	size := r.Int32()
	if size < 0 {
		return 0, ErrMalformed
	}
	return SizeBytes + int(size), r.Err()
}

// PeekRequestHeader reads the start of a request whose size is known.
func PeekRequestHeader(e *Editor, size int) (RequestHeader, error) {
	r := e.Reader(size, false)
	r.Take(SizeBytes)
	h := RequestHeader{Size: size, Key: r.Int16(), Version: r.Int16(), CorrelationID: r.Int32()}
	return h, r.Err()
}

// Open returns a reader at the start of the request's body, and the client id as it stands on the wire.
func (h RequestHeader) Open(e *Editor, flexible bool) (body Reader, clientID []byte) {
	r := e.Reader(h.Size, false) // the client id is never compact
	r.Take(RequestHeaderBytes)
	clientID, null := r.NullableString()
	if null {
		clientID = nil
	} else if clientID == nil {
		clientID = []byte{}
	}
	r.Flexible = flexible
	r.SkipTags()
	return r, clientID
}

// AppendTo starts a request frame that SetSize completes. A nil clientID is null.
func (h RequestHeader) AppendTo(dst, clientID []byte, flexible bool) []byte {
	dst = AppendInt32(AppendInt16(AppendInt16(AppendInt32(dst, 0), h.Key), h.Version), h.CorrelationID)
	if clientID == nil {
		dst = AppendStringLength(dst, -1, false)
	} else {
		dst = AppendString(dst, clientID, false)
	}
	return AppendNoTags(dst, flexible)
}

// AppendResponseHeader starts a response frame that SetSize completes.
func AppendResponseHeader(dst []byte, correlationID int32, flexible bool) []byte {
	return AppendNoTags(AppendInt32(AppendInt32(dst, 0), correlationID), flexible)
}

// OpenResponse returns a reader at the start of the body of a response whose size is known.
func OpenResponse(e *Editor, size int, flexible bool) (body Reader, correlationID int32) {
	r := e.Reader(size, flexible)
	r.Take(SizeBytes)
	correlationID = r.Int32()
	r.SkipTags()
	return r, correlationID
}

// SetSize writes the size field of a frame that consists of start and then following more bytes.
func SetSize(start []byte, following int) []byte {
	binary.BigEndian.PutUint32(start, uint32(len(start)-SizeBytes+following))
	return start
}

// RequestFrame encodes a whole request.
func RequestFrame(correlationID int32, clientID []byte, request kmsg.Request) []byte {
	h := RequestHeader{Key: request.Key(), Version: request.GetVersion(), CorrelationID: correlationID}
	return SetSize(request.AppendTo(h.AppendTo(nil, clientID, request.IsFlexible())), 0)
}

// ResponseFrame encodes a whole response.
func ResponseFrame(correlationID int32, response kmsg.Response) []byte {
	return ResponseFrameIn(nil, correlationID, response)
}

// ResponseFrameIn is ResponseFrame in an empty slice that has room for it.
func ResponseFrameIn(room []byte, correlationID int32, response kmsg.Response) []byte {
	return SetSize(response.AppendTo(AppendResponseHeader(room, correlationID, hasHeaderTags(response))), 0)
}

// DecodeRequest fills request from the frame at the front of e, once it is whole. Nothing decoded aliases the input.
func DecodeRequest(e *Editor, h RequestHeader, request kmsg.Request) (clientID []byte, err error) {
	if err := e.Need(h.Size); err != nil {
		return nil, err
	}
	request.SetVersion(h.Version)
	r, clientID := h.Open(e, request.IsFlexible())
	return clientID, decode(&r, request)
}

// DecodeResponse is DecodeRequest for a response, whose version the caller has set.
func DecodeResponse(e *Editor, size int, response kmsg.Response) error {
	if err := e.Need(size); err != nil {
		return err
	}
	r, _ := OpenResponse(e, size, hasHeaderTags(response))
	return decode(&r, response)
}

func decode(r *Reader, message interface{ ReadFrom([]byte) error }) error {
	// kmsg's byte fields alias what it reads, and Envoy reuses its buffers.
	body := append([]byte(nil), r.Take(r.Left())...)
	if r.Err() != nil || message.ReadFrom(body) != nil {
		return ErrMalformed
	}
	return nil
}

// hasHeaderTags knows that ApiVersions keeps the old header, so that a client of any age can read it.
func hasHeaderTags(response kmsg.Response) bool {
	return response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16()
}
