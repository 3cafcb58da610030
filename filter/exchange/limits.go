package exchange

import (
	"errors"
	"fmt"

	"github.com/headgate/headgate/filter/wait"
)

// Limits on an authenticated client's requests.
const (
	// MaxRequestSize is for every API but Produce. kmsg allocates by the counts that a request claims, so this is kept small.
	MaxRequestSize = 2 << 20
	// MaxEntries counts the topics, partitions and other list entries of one request.
	MaxEntries = 1 << 16
	// MaxIDLength is for consumer group and transactional ids.
	MaxIDLength = 1024
	// MaxChosenKeys is how many entries of a list may be repeats, or name what the cluster does not have. A broker reads
	// some lists into a hash table, in a time that grows with the cube of the entries that collide, and on a thread that
	// serves other clients too. Repeats collide, and so do names or numbers that were made up for it.
	MaxChosenKeys = 32
)

// The errors for requests that are past a limit.
var (
	// ErrLimit is wrapped by all of them.
	ErrLimit          = errors.New("over a limit")
	ErrTooManyEntries = fmt.Errorf("%w: the request lists more than %d topics, partitions and other entries", ErrLimit, MaxEntries)
	ErrIDTooLong      = fmt.Errorf("%w: a consumer group or transactional id has more than %d bytes", ErrLimit, MaxIDLength)

	errChosenKeys = fmt.Errorf("%w: the request has more than %d entries that are repeated or do not exist", ErrLimit, MaxChosenKeys)
)

// CheckChosenKeys applies [MaxChosenKeys] to a count. It waits for a refresh first, since the topics or partitions may
// be newer than the directory.
func (x *Exchange) CheckChosenKeys(chosen int) (wait.Wait, error) {
	switch {
	case chosen <= MaxChosenKeys:
		return wait.Wait{}, nil
	case x.Attempt.MayRefresh:
		x.Attempt.StaleDirectory = true
		return wait.For(wait.Directory), nil
	}
	return wait.Wait{}, errChosenKeys
}
