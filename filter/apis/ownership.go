package apis

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
)

// checkCommitter gives the error code for offsets that are committed under a producer id, or zero. They are a batch of
// the transaction too, in __consumer_offsets.
func (x *Exchange) checkCommitter(storedID string, producerID int64) (int16, wait.Wait) {
	x.Transaction.ID = append(x.Transaction.ID[:0], storedID...)
	switch x.Ownership(producerID) {
	case exchange.Owned:
		return 0, wait.Wait{}
	case exchange.NotAsked:
		return 0, wait.For(wait.Coordinator)
	case exchange.Unanswered:
		x.Refuse(exchange.CoordinatorUnavailable, "", "offsets")
		return kerr.CoordinatorNotAvailable.Code, wait.Wait{}
	}
	x.Refuse(exchange.ForeignProducerID, "", "offsets")
	return kerr.InvalidProducerIDMapping.Code, wait.Wait{}
}
