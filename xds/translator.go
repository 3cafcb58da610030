package xds

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// firstError records the first error, so that nested literals need no error check at every level.
type firstError struct {
	err error
}

func (f *firstError) check(err error) {
	if f.err == nil {
		f.err = err
	}
}

// translator builds resources for one host's file, or with served set for any gateway of a group.
type translator struct {
	Options
	served *served
	firstError
}

// validated is a message of Envoy's API, which carries Envoy's own rules for its fields.
type validated interface {
	proto.Message
	ValidateAll() error
}

// extension validates message before packing it, since validation does not look inside an Any.
func (t *translator) extension(message validated) *anypb.Any {
	t.check(message.ValidateAll())
	return t.pack(message)
}

// pack sorts map keys: to Envoy, other bytes would be another configuration.
func (t *translator) pack(message proto.Message) *anypb.Any {
	packed := new(anypb.Any)
	t.check(anypb.MarshalFrom(packed, message, proto.MarshalOptions{Deterministic: true}))
	return packed
}

// compactJSON returns a value that Envoy passes to the module as plain text. It removes protojson's spaces, which vary from build
// to build.
func (t *translator) compactJSON(message proto.Message) *wrapperspb.StringValue {
	spaced, err := protojson.Marshal(message)
	t.check(err)
	var compact bytes.Buffer
	t.check(json.Compact(&compact, spaced))
	return wrapperspb.String(compact.String())
}

func typeURL(message proto.Message) string {
	return "type.googleapis.com/" + string(proto.MessageName(message))
}

// convert copies between a policy and the Struct that holds its JSON form.
func convert(from, to proto.Message) error {
	encoded, err := protojson.Marshal(from)
	if err != nil {
		return err
	}
	return protojson.Unmarshal(encoded, to)
}
