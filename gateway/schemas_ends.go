package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/gateway/internal/refresh"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/payload"
)

const (
	// One virtual topic reads the ends of at most maxEndReads sources at a time, with a pause of endsGap after each.
	maxEndReads = 4
	endsGap     = time.Second
	endsTimeout = 5 * time.Second
)

// endReader asks a listener's cluster where source topics end, for one virtual topic's rules.
type endReader struct {
	listener *Listener

	mutex   sync.Mutex
	reading map[string]bool
}

func newEndReader(l *Listener) *endReader { return &endReader{listener: l, reading: map[string]bool{}} }

// read is a [payload.EndReader]. A failure only makes consumers wait for the registry at each fetch.
func (r *endReader) read(topic string, found func(payload.Partition, payload.End)) {
	g, from := r.listener.gateway, r.listener.current.Load().cluster
	if from == nil {
		return
	}
	started := r.start(topic)
	if !started {
		return
	}
	safe.Go(func() {
		defer r.finish(topic)
		defer refresh.Sleep(g.ctx, endsGap)
		err := readEnds(g.ctx, from.access, topic, found)
		if err != nil {
			g.log.Debug("cannot read where a source topic ends", "topic", topic, "error", err)
		}
	})
}

func readEnds(ctx context.Context, access *directory.Access, topic string, found func(payload.Partition, payload.End)) error {
	ctx, cancel := context.WithTimeout(ctx, endsTimeout)
	defer cancel()
	id, ends, err := directory.Ends(ctx, access, topic)
	now := time.Now()
	for _, end := range ends {
		found(payload.Partition{Topic: topic, TopicID: id, Index: end.Partition}, payload.End{At: now, Offset: end.Offset, LeaderEpoch: end.LeaderEpoch})
	}
	return err
}

func (r *endReader) start(topic string) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.reading[topic] || len(r.reading) == maxEndReads {
		return false
	}
	r.reading[topic] = true
	return true
}

func (r *endReader) finish(topic string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.reading, topic)
}
