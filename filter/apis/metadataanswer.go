package apis

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// metadataSelection is which topics a client has asked Metadata for.
type metadataSelection struct {
	all, byID bool
	// Unless it has asked for all, wanted are those that it may describe, and refused has the answers for the others.
	wanted  routes
	refused []topicMetadata
}

// metadataBatch is how many topics are looked up together.
const metadataBatch = 64

// metadataAnswer relays the answer to a Metadata request that the embedded handler has sent.
// On a transparent listener the selection is nil, and topics pass as they are.
type metadataAnswer struct {
	handler
	selection *metadataSelection
}

func (m metadataAnswer) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	if err := e.Need(size); err != nil {
		return wait.Wait{}, err
	}
	r := metadataReader{version: max(x.Header.Version, x.brokerVersion)}
	r.Reader, _ = wire.OpenResponse(e, size, r.version >= metadataFlexible)
	answer, topics := r.readHead()
	r.hidden = x.readdressBrokers(answer)

	w := metadataWriter{version: x.Header.Version, topics: e.Draft()}
	batch := make([]metadataTopic, min(topics, metadataBatch))
	sources := make([]policy.ListedSource, len(batch))
	for ; topics > 0 && r.Err() == nil; topics -= len(batch) {
		batch = batch[:min(topics, len(batch))]
		r.partitions = r.partitions[:0]
		for i := range batch {
			r.readTopic(&batch[i])
			sources[i].Name, sources[i].ID = batch[i].name, batch[i].id
		}
		if m.selection != nil && m.selection.all {
			x.Catalog.FindListed(x.Subscription, sources[:len(batch)])
		}
		for i := range batch {
			m.selection.relay(x, &batch[i], &sources[i], &w)
		}
	}
	r.readTail(answer)
	if err := r.Err(); err != nil {
		return wait.Wait{}, err
	}
	if m.selection != nil {
		limitOperations(&answer.AuthorizedOperations)
		for _, refused := range m.selection.refused {
			x.writeRefused(refused, &w)
		}
	}

	x.ChargeAnswer(size, max(w.entries+len(answer.Brokers), size/unreadEntrySize)) // most topics may have been left out
	x.addThrottleTime(answer)
	x.summarize(answer)
	e.Drop(size)
	w.send(e, x.Header.CorrelationID, answer)
	return wait.Wait{}, nil
}

// relay writes a source topic under each name by which the client has asked for it.
func (s *metadataSelection) relay(x *Exchange, source *metadataTopic, listed *policy.ListedSource, w *metadataWriter) {
	if source.code != 0 {
		x.NoteBrokerCode(exchange.Subject{Topic: string(source.name), TopicID: source.id}, source.code)
	}
	switch {
	case s == nil:
		x.writeTopic(source, w)
	case s.all:
		x.writeListed(source, listed, w)
	default:
		for _, t := range s.wanted.find(false, source.name) {
			if s.byID && source.id != t.SourceID { // it has been deleted, and perhaps created again
				x.Attempt.StaleDirectory = true
				x.writeRefused(refusedMetadata(nil, t.ID, kerr.UnknownTopicID.Code), w)
				continue
			}
			x.writeAs(t, *source, w)
		}
	}
}

// writeListed is for a request for all topics. A subscription may have a source under one name for each direction.
func (x *Exchange) writeListed(source *metadataTopic, listed *policy.ListedSource, w *metadataWriter) {
	if unlisted(source.code) {
		return
	}
	if listed.Produced != nil {
		x.writeAs(listed.Produced, *source, w)
	}
	if listed.Consumed != nil && (listed.Produced == nil || listed.Produced.Name != listed.Consumed.Name) {
		x.writeAs(listed.Consumed, *source, w)
	}
}

// unlisted reports whether a broker would leave a topic with that error out of a list of all topics.
func unlisted(code int16) bool {
	return code == kerr.UnknownTopicOrPartition.Code || code == kerr.TopicAuthorizationFailed.Code
}

// writeAs writes a source topic under a virtual topic's name and id.
func (x *Exchange) writeAs(t *policy.Topic, topic metadataTopic, w *metadataWriter) {
	if topic.id != t.SourceID && topic.id != (policy.TopicID{}) {
		x.Attempt.StaleDirectory = true
	}
	w.name = append(w.name[:0], t.Name...)
	topic.name, topic.id, topic.internal = w.name, t.PublicID(topic.id), false
	x.limitTopicOperations(t, &topic.operations)
	x.writeTopic(&topic, w)
}

func (x *Exchange) writeRefused(refused topicMetadata, w *metadataWriter) {
	topic := metadataTopic{code: refused.ErrorCode, id: refused.TopicID, operations: refused.AuthorizedOperations}
	if refused.Topic != nil {
		topic.name = append([]byte{}, *refused.Topic...)
	}
	x.writeTopic(&topic, w)
}

func (x *Exchange) writeTopic(topic *metadataTopic, w *metadataWriter) {
	if x.Traced {
		x.traceEntry(exchange.Subject{Topic: string(topic.name), TopicID: topic.id}, topic.code)
	}
	w.writeTopic(topic)
}
