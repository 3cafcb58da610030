package exchange

import "errors"

// A broker does not check whose producer id a batch has, if that id has an open transaction on the partition. So the
// gateway lets through only the id that the coordinator has given to the request's transactional id.

// ErrNoCoordinator ends the connection of a write whose transaction's coordinator has not answered. The client tries again.
var ErrNoCoordinator = errors.New("the transaction's coordinator has not said which producer id it has")

// Transaction is the transactional id of a request.
type Transaction struct {
	// ID is as the broker stores it. It is empty for a request that has none.
	ID []byte
	// Asked says that the coordinator has been asked for this request, and Answered that Limits has been told its answer.
	Asked, Answered bool
}

// Ownership says whether a producer id belongs to a transactional id.
type Ownership uint8

// What the gateway may know of that.
const (
	Owned Ownership = iota
	Foreign
	// NotAsked means that the request has to wait for the coordinator, and Unanswered that it has done so in vain.
	NotAsked
	Unanswered
)

// Ownership says whether a producer id is that of the exchange's transactional id.
func (x *Exchange) Ownership(producerID int64) Ownership {
	switch {
	case x.Transparent() || x.Limits.UseTransaction(x.Transaction.ID, producerID):
		return Owned
	case !x.Transaction.Asked:
		return NotAsked
	case !x.Transaction.Answered:
		return Unanswered
	}
	return Foreign
}
