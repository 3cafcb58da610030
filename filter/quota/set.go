package quota

import (
	"maps"
	"slices"
	"sync"

	"github.com/headgate/headgate/policy"
)

// BucketSet holds one account's token buckets, one for each virtual topic and direction.
type BucketSet struct {
	subscription, user string
	shares             *Shares

	mutex   sync.Mutex
	buckets map[bucketKey]*Bucket
}

type bucketKey struct {
	topic     string
	direction policy.Access
}

// NewBucketSet returns an empty set for an account.
func (s *Shares) NewBucketSet(subscription, user string) *BucketSet {
	return &BucketSet{subscription: subscription, user: user, shares: s, buckets: map[bucketKey]*Bucket{}}
}

// Bucket returns the bucket of a virtual topic, by its configured name, and creates it on first use.
func (s *BucketSet) Bucket(topic string, direction policy.Access) *Bucket {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := bucketKey{topic, direction}
	if s.buckets[key] == nil {
		s.buckets[key] = &Bucket{Topic: topic, Direction: direction, set: s}
	}
	return s.buckets[key]
}

// Buckets lists the buckets that have been used, in no particular order.
func (s *BucketSet) Buckets() []*Bucket {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.buckets))
}

// RetainBuckets removes the buckets for which keep reports false.
func (s *BucketSet) RetainBuckets(keep func(subscription, topic string) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for key, b := range s.buckets {
		if !keep(s.subscription, b.Topic) {
			b.removed.Store(true)
			delete(s.buckets, key)
		}
	}
}
