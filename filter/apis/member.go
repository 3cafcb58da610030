package apis

import (
	"strings"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// The classic consumer protocol keeps topic names inside bytes that look opaque. The broker reads them, to learn which
// offsets are still in use, so they are renamed both ways. kmsg's decoders would refuse the short forms that some clients
// write and cut off newer ones; these functions copy whatever follows the last name as it stands.

// renamer gives a topic's name on the other side, or false to leave the topic out.
type renamer func(name []byte) (string, bool)

// memberTopicToBroker marks a name that the member may not consume. No topic can have the marked name, so it comes back
// unchanged, a client learns nothing by guessing a source's name, and the Fetch that follows gets the proper error.
func (x *Exchange) memberTopicToBroker(name []byte) (string, bool) {
	if t := x.Catalog.ByName(x.Subscription, policy.Consume, name); t != nil {
		return t.Source, true
	}
	return exchange.RefusedMark + string(name), len(name) <= policy.MaxTopicName
}

func (x *Exchange) memberTopicToClient(source []byte) (string, bool) {
	if t := x.Catalog.BySource(x.Subscription, policy.Consume, string(source)); t != nil {
		return t.Name, true
	}
	return strings.CutPrefix(string(source), exchange.RefusedMark)
}

// renameInSubscription rewrites a member's subscription under an assignor. It returns nil for bytes that are not one.
func renameInSubscription(subscription []byte, assignor string, rename renamer) []byte {
	r := wire.NewReader(subscription, false)
	version := r.Int16()
	out := appendRenamed(wire.AppendInt16(nil, version), &r, rename, false)

	length := r.NullableLength()
	userData := r.Take(max(length, 0))
	if sticky := renameInStickyData(userData, assignor, rename); sticky != nil {
		userData, length = sticky, len(sticky)
	}
	out = append(wire.AppendLength(out, length, false), userData...)

	if version >= 1 && r.Left() > 0 {
		out = appendRenamed(out, &r, rename, true)
	}
	return withRest(out, &r)
}

// renameInStickyData rewrites the last assignment, which sticky assignors keep in a subscription's user data.
// It returns nil for other data, such as the lone generation that Java's cooperative assignor keeps there.
func renameInStickyData(userData []byte, assignor string, rename renamer) []byte {
	if assignor != "sticky" && assignor != "cooperative-sticky" || len(userData) <= 4 {
		return nil
	}
	r := wire.NewReader(userData, false)
	return withRest(appendRenamed(nil, &r, rename, true), &r)
}

// renameInAssignment rewrites a member's assignment, which may be empty. It returns nil for bytes that are not one.
func renameInAssignment(assignment []byte, rename renamer) []byte {
	if len(assignment) == 0 {
		return []byte{}
	}
	r := wire.NewReader(assignment, false)
	return withRest(appendRenamed(wire.AppendInt16(nil, r.Int16()), &r, rename, true), &r)
}

// appendRenamed copies an array of names, each followed by its partitions if there are any.
func appendRenamed(dst []byte, r *wire.Reader, rename renamer, withPartitions bool) []byte {
	var entries []byte
	count := 0
	for n := r.NullableLength(); n > 0 && r.Err() == nil; n-- {
		name, ok := rename(r.String())
		entry := wire.AppendString(entries, name, false)
		if withPartitions {
			partitions := r.NullableLength()
			entry = append(wire.AppendLength(entry, partitions, false), r.Take(4*max(partitions, 0))...)
		}
		if ok {
			entries, count = entry, count+1
		}
	}
	return append(wire.AppendLength(dst, count, false), entries...)
}

func withRest(out []byte, r *wire.Reader) []byte {
	if r.Err() != nil {
		return nil
	}
	return append(out, r.Take(r.Left())...)
}
