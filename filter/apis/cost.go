package apis

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
)

// keyed marks the cost of an API for which the broker builds a hash table from keys that the client chooses.
func keyed(c exchange.Cost) exchange.Cost {
	c.HashesKeys = true
	return c
}

// The costs that several APIs have.
var (
	// A lookup is answered from the broker's memory.
	lookup = exchange.Cost{Request: 100 * time.Microsecond, Entry: 3 * time.Microsecond, EntryMemory: 256}
	// A coordinated request is queued for a coordinator.
	coordinated = exchange.Cost{Request: 100 * time.Microsecond, Entry: 2 * time.Microsecond, EntryMemory: 512}
	// A logged request waits for the coordinator's write to an internal topic.
	logged = exchange.Cost{Request: 200 * time.Microsecond, Entry: 2 * time.Microsecond, EntryMemory: 512}
	// A deletion is a write for each entry.
	deletion = exchange.Cost{Request: 200 * time.Microsecond, Entry: 16 * time.Microsecond, EntryMemory: 512}
	// A fannedOut request makes the broker start a task or a request of its own for each entry.
	fannedOut = exchange.Cost{Request: 500 * time.Microsecond, Entry: 40 * time.Microsecond, EntryMemory: 4 << 10}
)

// droppedBytes counts the bytes of a large request that decoding discards, as when the request repeats one tagged field.
func droppedBytes(x *Exchange, request kmsg.Request) int {
	if x.Header.Size <= exchange.FreeBytes || x.Cost.MovesRecords {
		return 0
	}
	return max(0, x.Header.Size-exchange.FreeBytes-len(request.AppendTo(make([]byte, 0, x.Header.Size))))
}
