package apis

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
)

// withHashedKeys marks the cost of an API for which the broker builds a hash table from keys that the client chooses.
func withHashedKeys(c exchange.Cost) exchange.Cost {
	c.HashesKeys = true
	return c
}

// The costs that several APIs have.
var (
	// lookupCost is for a request that is answered from the broker's memory.
	lookupCost = exchange.Cost{Request: 100 * time.Microsecond, Entry: 3 * time.Microsecond, EntryMemory: 256}
	// coordinatorCost is for a request that is queued for a coordinator.
	coordinatorCost = exchange.Cost{Request: 100 * time.Microsecond, Entry: 2 * time.Microsecond, EntryMemory: 512}
	// logWriteCost is for a request that waits for the coordinator's write to an internal topic.
	logWriteCost = exchange.Cost{Request: 200 * time.Microsecond, Entry: 2 * time.Microsecond, EntryMemory: 512}
	// deletionCost is for a request that causes a write for each entry.
	deletionCost = exchange.Cost{Request: 200 * time.Microsecond, Entry: 16 * time.Microsecond, EntryMemory: 512}
	// fanOutCost is for a request that makes the broker start a task or a request of its own for each entry.
	fanOutCost = exchange.Cost{Request: 500 * time.Microsecond, Entry: 40 * time.Microsecond, EntryMemory: 4 << 10}
)

// droppedBytes counts the bytes of a large request that decoding discards, as when the request repeats one tagged field.
func droppedBytes(x *Exchange, request kmsg.Request) int {
	if x.Header.Size <= exchange.FreeBytes || x.Cost.MovesRecords {
		return 0
	}
	return max(0, x.Header.Size-exchange.FreeBytes-len(request.AppendTo(make([]byte, 0, x.Header.Size))))
}
