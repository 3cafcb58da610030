package filter

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/wire"
)

// discard follows the requests that a closing connection drops. A client misses the answer to any of them and sends it
// again, except for a write with acks=0. Only a close can tell it of those, so none may be dropped on a connection that stays open.
type discard struct {
	bytes int
	// rest is what is still to come of the frame being dropped.
	rest int
	// unframed says that there is no telling where the next request starts.
	unframed bool
}

// takeOver starts in the middle of a request, of which the broker may have a part, and rest bytes have arrived.
func (d *discard) takeOver(rest int) { d.rest, d.unframed = rest, true }

// requests drops what the client has sent, and reports whether it may take some of that for delivered.
func (d *discard) requests(requests *wire.Editor, looksAuthenticated bool) (lostWrites bool) {
	for requests.Len() > 0 {
		if d.rest == 0 && d.unframed {
			d.rest = requests.Len()
			lostWrites = lostWrites || looksAuthenticated
		}
		if d.rest == 0 {
			size, unacknowledged, err := peekRequest(requests)
			if errors.Is(err, wire.ErrShort) && requests.Len() <= budget.UnreservedBytes {
				requests.CancelNeed()
				break
			}
			lostWrites = lostWrites || unacknowledged
			d.rest = size
			if err != nil {
				d.rest, d.unframed = requests.Len(), true
			}
		}
		dropped := min(d.rest, requests.Len())
		requests.Drop(dropped)
		d.rest -= dropped
		d.bytes += dropped
	}
	return lostWrites
}

// peekRequest gives the size of the next request, and whether it is a Produce with acks=0.
func peekRequest(requests *wire.Editor) (size int, unacknowledged bool, err error) {
	size, err = wire.PeekSize(requests)
	if err != nil {
		return 0, false, err
	}
	header, err := wire.PeekRequestHeader(requests, size)
	if err != nil || header.Key != kmsg.Produce.Int16() {
		return size, false, err
	}
	const firstTransactional = 3
	produce := kmsg.ProduceRequest{Version: header.Version}
	body, _ := header.Open(requests, produce.IsFlexible())
	if header.Version >= firstTransactional {
		body.NullableString()
	}
	acks := body.Int16()
	return size, acks == 0 && body.Err() == nil, body.Err()
}
