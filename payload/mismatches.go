package payload

import (
	"hash/maphash"
	"sync"
	"time"
)

const (
	// maxMismatches limits memory, and also how often a producer that keeps sending new keys has to wait.
	maxMismatches = 256
	// maxViewAgeForMismatch is the oldest view with which a field is dropped or JSON is stored unencoded, as long as the
	// registry is reachable.
	maxViewAgeForMismatch = 5 * time.Second
)

// mismatches remembers when each mismatch between JSON and its schema was first seen: an unknown field, or a reason to store the
// JSON unencoded. A new mismatch may fit a version that has just been registered, so it waits for a refresh of the registry. A
// producer that always sends the same mismatch waits only the first time.
type mismatches struct {
	mutex sync.Mutex
	first map[uint64]time.Time
}

var mismatchSeed = maphash.MakeSeed()

// recordFirstSeen records a mismatch if it is new, and returns when it was first seen. It returns zero for a new mismatch when
// the table is full.
func (m *mismatches) recordFirstSeen(mismatch []byte, now time.Time) time.Time {
	key := maphash.Bytes(mismatchSeed, mismatch)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.first == nil {
		m.first = map[uint64]time.Time{}
	}
	if m.first[key].IsZero() && len(m.first) < maxMismatches {
		m.first[key] = now
	}
	return m.first[key]
}

func (w *workspace) recordMismatch(p *Part, mismatch []byte) {
	first := p.Rules.mismatches.recordFirstSeen(mismatch, w.writtenBy)
	if first.After(w.newestMismatch) {
		w.newestMismatch = first
	}
}

// waitForLatestVersion returns errNeedRefresh if the current batch has mismatches that a newer version of the schema might fit.
func (w *workspace) waitForLatestVersion(p *Part) error {
	if w.view.Pinned || p.Counts == (Counts{}) {
		return nil
	}
	w.waitForView(p, w.writtenBy.Add(-maxViewAgeForMismatch))
	return w.waitForSchemas(p, w.newestMismatch)
}
