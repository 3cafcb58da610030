package apis

import (
	"bytes"
	"errors"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// A larger request is not worth answering only to refuse it.
const maxWithheldSize, maxWithheldEntries = 64 << 10, 256

// ErrNotOffered is for a request that the gateway can neither relay nor answer with an error.
var ErrNotOffered = errors.New("not offered")

// withheldHandler answers an API that never reaches a broker as a broker would answer a user with no rights, so that its
// client stops rather than reconnects. An unsupported version of a supported API closes the connection, as on a broker.
type withheldHandler struct{ opaque }

func (withheldHandler) request(x *Exchange, e *wire.Editor) (wait.Wait, error) {
	h := x.Header
	request := kmsg.RequestForKey(h.Key)
	if request == nil || table[h.Key].handler != nil || h.Version < 0 || h.Version > request.MaxVersion() || h.Size > maxWithheldSize {
		return wait.Wait{}, ErrNotOffered
	}
	if _, err := wire.DecodeRequest(e, h, request); err != nil {
		return wait.Wait{}, err
	}
	if clearUnknownTags(reflect.ValueOf(request)) > maxWithheldEntries {
		return wait.Wait{}, ErrNotOffered
	}
	refused, unmarked := request.ResponseKind(), request.ResponseKind()
	mirror(reflect.ValueOf(refused).Elem(), reflect.ValueOf(request).Elem(), kerr.ClusterAuthorizationFailed.Code)
	mirror(reflect.ValueOf(unmarked).Elem(), reflect.ValueOf(request).Elem(), 0)
	if bytes.Equal(refused.AppendTo(nil), unmarked.AppendTo(nil)) {
		return wait.Wait{}, ErrNotOffered // it has no field for an error, and would read as a success
	}
	e.Drop(h.Size)
	x.AnswerWith(refused)
	x.Refuse(exchange.APIWithheld, "", kmsg.NameForKey(h.Key))
	return wait.Wait{}, nil
}

// mirror fills answer with the names and lists of the request, and sets every error code in it to code.
func mirror(answer, asked reflect.Value, code int16) {
	answer.Addr().Interface().(interface{ Default() }).Default()
	for field, value := range answer.Fields() {
		source := counterpart(field, asked)
		switch {
		case field.Name == "ErrorCode":
			value.SetInt(int64(code))
		case !source.IsValid() || field.Name == "UnknownTags":
		case isListOfStructs(field.Type) && source.Kind() == reflect.Slice:
			if hasErrorCode(field.Type.Elem()) {
				value.Set(reflect.MakeSlice(field.Type, source.Len(), source.Len()))
				for i := range source.Len() {
					mirror(value.Index(i), source.Index(i), code)
				}
			}
		case source.Type() == field.Type:
			value.Set(source)
		case reflect.PointerTo(source.Type()) == field.Type:
			value.Set(source.Addr())
		}
	}
}

// nameFields are where an answer's entry repeats a name or number that the request lists bare.
var nameFields = []string{"Topic", "Partition", "Group", "GroupID"}

// counterpart finds what a field of an answer repeats.
func counterpart(field reflect.StructField, asked reflect.Value) reflect.Value {
	if asked.Kind() != reflect.Struct {
		if slices.Contains(nameFields, field.Name) {
			return asked
		}
		return reflect.Value{}
	}
	same := asked.FieldByName(field.Name)
	if isListOfStructs(field.Type) && (same.Kind() != reflect.Slice || same.Len() == 0) {
		// The request calls its list something else, at least in this version.
		for _, list := range asked.Fields() {
			if list.Kind() == reflect.Slice && list.Type().Elem().Kind() != reflect.Uint8 && list.Len() > 0 {
				return list
			}
		}
	}
	return same
}

func isListOfStructs(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct
}

// hasErrorCode reports whether an entry has an error code, or lists entries that do.
func hasErrorCode(entry reflect.Type) bool {
	for field := range entry.Fields() {
		if field.Name == "ErrorCode" || isListOfStructs(field.Type) && hasErrorCode(field.Type.Elem()) {
			return true
		}
	}
	return false
}
