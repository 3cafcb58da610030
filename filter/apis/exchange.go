package apis

import (
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// Exchange is one request of any API, and what its answer will need.
type Exchange struct {
	datapath.Transfer

	session      *Session
	handler      handler
	serialNumber int64

	// These are for the answer to a request that was decoded.
	brokerVersion int16
	finish        func(kmsg.Response) (entries int)
}

// Reset prepares the exchange for another request, and keeps the memory that can be used again.
func (x *Exchange) Reset(header wire.RequestHeader) {
	x.Transfer.Reset(header)
	x.session, x.handler, x.finish = nil, nil, nil
	x.serialNumber, x.brokerVersion = 0, 0
}

// serial is a random number that identifies the request. It is the same in each attempt at it.
func (x *Exchange) serial() int64 {
	if x.serialNumber == 0 {
		x.serialNumber = rand.Int64()
	}
	return x.serialNumber
}

// These handlers leave their frames to package datapath.
type (
	produce struct{}
	fetch   struct{}
	// shareFetcher decodes the request, as any other handler does.
	shareFetcher struct{ handler }
)

func (produce) request(x *Exchange, e *wire.Editor) (wait.Wait, error) { return x.Produce(e) }

func (fetch) request(x *Exchange, e *wire.Editor) (wait.Wait, error) { return x.Fetch(e) }

func (produce) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	return x.RelayAnswer(size, e)
}

func (fetch) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	return x.RelayAnswer(size, e)
}

func (shareFetcher) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	return x.RelayAnswer(size, e)
}
