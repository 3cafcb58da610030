package payload

import (
	"hash/maphash"
	"sync"
	"time"
)

const (
	// maxMisfits also bounds the waits of producers whose keys are ever new.
	maxMisfits = 256
	// misfitViewAge is how old a view may be, while its registry is well, for JSON to lose a field or its encoding by it.
	misfitViewAge = 5 * time.Second
)

// misfits remember when each unknown field, and each reason to store JSON unencoded, was first met. The first may
// belong to a version that has just been registered, and waits for the registry. Producers who always send it need not.
type misfits struct {
	mutex sync.Mutex
	first map[uint64]time.Time
}

var misfitSeed = maphash.MakeSeed()

// meet returns when a misfit was first met. That is zero for one that there is no room for.
func (m *misfits) meet(misfit []byte, now time.Time) time.Time {
	key := maphash.Bytes(misfitSeed, misfit)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.first == nil {
		m.first = map[uint64]time.Time{}
	}
	if m.first[key].IsZero() && len(m.first) < maxMisfits {
		m.first[key] = now
	}
	return m.first[key]
}

func (w *workspace) meetMisfit(p *Part, misfit []byte) {
	first := p.Rules.misfits.meet(misfit, w.since)
	if first.After(w.newestMisfit) {
		w.newestMisfit = first
	}
}

// awaitLatest returns errAskRegistry if a newer version may fit what the batch in hand has lost.
func (w *workspace) awaitLatest(p *Part) error {
	if w.view.Pinned || p.Counts == (Counts{}) {
		return nil
	}
	w.await(p, w.since.Add(-misfitViewAge))
	return w.awaitSchemas(p, w.newestMisfit)
}
