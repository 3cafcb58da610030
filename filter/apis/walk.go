package apis

import (
	"errors"
	"time"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// Produce, Fetch and the answer to a ShareFetch are edited where they lie, by walking them with a cursor. A frame starts with its size, so there are
// two ways to do that. A frame that is all there is walked twice: once to measure the result, and once to make it.
// A frame that is still arriving streams through if its new size can be told from its head, and is held otherwise.

var errSizeMispredicted = errors.New("a topic's name changed the size of a frame that was already on its way")

// Room is a session's working memory. Between turns it holds nothing of worth, unless a frame is streaming.
type Room struct{ in, out walk }

// Streaming reports whether a request or an answer is half way through.
func (r *Room) Streaming() bool { return r.in.streaming || r.out.streaming }

// walk is the state of the frame being edited in one direction.
type walk struct {
	wire.Cursor
	// streaming says that the frame's head, with its size, has gone.
	streaming bool
	// discarding says that a streaming frame goes nowhere.
	discarding bool
	// growth is what the names yet to come add to a streaming frame. In a request they may add less.
	growth int
	// dropping says that the current topic is being left out, and refusing that its partitions are owed an error.
	dropping, refusing bool
	// topics counts those sent on.
	topics int
	// fetched says that an answer has brought a whole batch.
	fetched bool
	// answering is the current topic of an answer.
	answering *policy.Topic
	// asReplica is set by a Fetch that claims a follower's rights.
	asReplica bool
	// refuseAll is the error code for every topic of a Produce that is too large.
	refuseAll int16
	// A Fetch may ask for fetchSize bytes. If it has left topics out for their quotas, the first may go after soonest.
	fetchSize int
	// ceiling, unless zero, bounds that further.
	ceiling int
	// partitionSize, unless zero, is what each partition of the current topic may ask for.
	partitionSize int
	waiting       map[int32]bool // of the current topic's partitions
	soonest       time.Duration

	// counting is the topic whose records are going by. It stays nil in a rehearsal.
	counting    *policy.Topic
	rehearsal   bool
	batches     wire.Batches
	recordBytes int64

	conversion
	// explained counts the refused batches.
	explained int
	// weakAcks is set by a Produce that does not wait for all replicas.
	weakAcks bool
}

// startCounting follows a Topic part that is passed on as t, or with nil one that is not.
func (w *walk) startCounting(t *policy.Topic) {
	w.counting = t
	if w.rehearsal {
		w.counting = nil
	}
}

// rename replaces the name or id of a Topic part, and its count of partitions.
func (w *walk) rename(e *wire.Editor, part *wire.Part, name string, id *policy.TopicID, partitions int) {
	replacement := e.Draft()
	if w.ByID() {
		replacement = append(replacement, id[:]...)
	} else {
		replacement = wire.AppendString(replacement, name, w.Flexible())
	}
	e.Replace(part.TopicSize, replacement)
	if count := part.Size - part.TopicSize; partitions == part.Partitions {
		e.Pass(count)
	} else {
		e.Replace(count, wire.AppendLength(e.Draft(), partitions, w.Flexible()))
	}
	w.topics++
}

// growthFrom is what rename adds to the frame.
func (w *walk) growthFrom(part *wire.Part, name string) int {
	if w.ByID() {
		return 0
	}
	return wire.StringSize(name, w.Flexible()) - part.TopicSize
}

// pass handles a part that holds no name.
func (w *walk) pass(e *wire.Editor, part *wire.Part) {
	switch {
	case w.dropping:
		e.Drop(part.Size)
	case part.Kind == wire.Partition && w.waiting[part.Partition]:
		capPartition(e, part.Size, 1)
	case part.Kind == wire.Partition && w.partitionSize > 0:
		capPartition(e, part.Size, w.partitionSize)
	case part.Kind == wire.Acquired && (part.Unknown || w.part != nil):
		w.editAcquired(e, part.Size)
	case part.Unknown:
		e.Replace(part.Size, w.appendNoTags(e.Draft(), part.Size))
	default:
		e.Pass(part.Size)
	}
}

// appendNoTags stands for tagged fields of size bytes. A streaming frame keeps that size.
func (w *walk) appendNoTags(dst []byte, size int) []byte {
	if w.streaming && size > 1 {
		return wire.AppendBlankTags(dst, size)
	}
	return wire.AppendNoTags(dst, true)
}

// clearLastTags handles a Tail part that is nothing but tagged fields. They take up the growth that names have left.
func (w *walk) clearLastTags(e *wire.Editor, size int) error {
	r := e.Reader(size, w.Flexible())
	unknown := r.SkipTags() >= 0
	if err := r.Complete(); err != nil {
		return err
	}
	w.dropping = w.discarding
	if w.growth > 0 {
		e.Replace(size, w.appendNoTags(e.Draft(), size+w.growth))
	} else {
		w.pass(e, &wire.Part{Size: size, Unknown: unknown})
	}
	return nil
}

// capPartition passes a Fetch's Partition part, which ends in the most bytes that it asks for.
func capPartition(e *wire.Editor, size, most int) {
	e.Pass(size - 4)
	r := e.Reader(4, false)
	e.Replace(4, wire.AppendInt32(e.Draft(), min(r.Int32(), int32(most))))
}
