package apis

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
)

// A broker does not check whose producer id a batch has, if that id has an open transaction on the partition. So the
// gateway lets through only the id that the coordinator has given to the request's transactional id.

// ErrNeedsCoordinator asks for the same request again once its Transaction's coordinator has been asked.
var ErrNeedsCoordinator = errors.New("the gateway does not know the transaction's producer id")

// ErrNoCoordinator ends the connection of a write whose transaction's coordinator has not answered. The client tries again.
var ErrNoCoordinator = errors.New("the transaction's coordinator has not said which producer id it has")

// Transaction is the transactional id of a request.
type Transaction struct {
	// ID is as Kafka has it. It is empty for a request that has none.
	ID []byte
	// Asked says that the coordinator has been asked for this request, and Answered that Limits has been told its answer.
	Asked, Answered bool
}

type ownership uint8

const (
	owned ownership = iota
	foreign
	unknownOwner
)

// ownership says whether a producer id is that of the exchange's transactional id.
func (s *Session) ownership(x *Exchange, producerID int64) (ownership, error) {
	switch {
	case s.transparent() || s.Limits.UseTransaction(x.Transaction.ID, producerID):
		return owned, nil
	case !x.Transaction.Asked:
		return unknownOwner, ErrNeedsCoordinator
	case !x.Transaction.Answered:
		return unknownOwner, nil
	}
	return foreign, nil
}

// judgeCommitter gives the error code for offsets that are committed under a producer id, or zero. They are a batch of
// the transaction too, in __consumer_offsets.
func (s *Session) judgeCommitter(storedID string, producerID int64) (int16, error) {
	x := s.inHand
	x.Transaction.ID = append(x.Transaction.ID[:0], storedID...)
	switch ownership, err := s.ownership(x, producerID); {
	case err != nil || ownership == owned:
		return 0, err
	case ownership == unknownOwner:
		s.refuse(CoordinatorUnavailable, "", "offsets")
		return kerr.CoordinatorNotAvailable.Code, nil
	}
	s.refuse(ForeignProducerID, "", "offsets")
	return kerr.InvalidProducerIDMapping.Code, nil
}
