package secret

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headgate/headgate/api"
)

// Reader returns the value behind a reference, as [Read] does.
type Reader = func(*api.Secret) (string, error)

// Name is the same for two references exactly when they name the same file or variable.
func Name(ref *api.Secret) string {
	if ref.GetEnv() != "" {
		return "env " + ref.GetEnv()
	}
	return "file " + ref.GetFile()
}

// Gather adds every reference in a message, at any depth, to found, by name.
func Gather(message proto.Message, found map[string]*api.Secret) {
	if ref, ok := message.(*api.Secret); ok {
		found[Name(ref)] = ref
		return
	}
	visit := func(value protoreflect.Value) {
		if inner, ok := value.Interface().(protoreflect.Message); ok {
			Gather(inner.Interface(), found)
		}
	}
	for field, value := range message.ProtoReflect().Range {
		switch {
		case field.Message() == nil:
		case field.IsMap():
			for _, entry := range value.Map().Range {
				visit(entry)
			}
		case field.IsList():
			for i := range value.List().Len() {
				visit(value.List().Get(i))
			}
		default:
			visit(value)
		}
	}
}
