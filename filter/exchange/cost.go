package exchange

import (
	"fmt"
	"time"

	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/policy"
)

// Costs are estimates of time and memory, which `make soak-costs` compares with a real broker's.

// Cost is what one API's requests cost a broker. Every API that reaches a broker has one.
type Cost struct {
	// Request is the broker's time for each request, and Entry for each topic, partition or other entry of its lists.
	Request, Entry time.Duration
	// EntryMemory is what the broker holds for each entry until it has answered, that entry's answer included.
	EntryMemory int
	// MovesRecords says that a request is charged afterwards, and only for what moved no records.
	MovesRecords bool
	// HashesKeys says that the broker's time for a list grows far faster than the list, if the client chooses its keys.
	HashesKeys bool
}

// Declared is what a handler says of one request, beyond its API's [Cost].
type Declared struct {
	// Work is the broker's time.
	Work time.Duration
	// Answer is the size that the broker's answer may have beyond what the entries account for.
	Answer int
	// Written is how many bytes the request adds to an internal topic.
	Written int
	// Memory is what the broker needs to work on it.
	Memory int
	// Timed says that the broker's work depends on the stored records, and so is charged by how long the answer takes.
	Timed bool
	// MaxBrokerWait is how long the broker may keep the request.
	MaxBrokerWait time.Duration
}

// What any request costs a broker.
const (
	BrokerByte        = 5 * time.Nanosecond
	brokerAnswerEntry = 150 * time.Nanosecond
	// brokerCopies is a broker's memory for each byte of a frame: one for the frame itself, and up to two for a decoded string.
	brokerCopies = 3
	// BrokerConnection is for a handshake and the gateway's authentication.
	BrokerConnection = 500 * time.Microsecond
	// UnreadAnswer is for filling the buffers on the way to a client that does not read.
	UnreadAnswer = 10 * time.Millisecond
)

// What any request costs the gateway.
const (
	GatewayRequest = 40 * time.Microsecond
	GatewayEntry   = 250 * time.Nanosecond
	GatewayByte    = 4 * time.Nanosecond
	// DecodedEntry is for an entry of a request that is decoded.
	DecodedEntry = time.Microsecond
	// taggedByte is for a request that is nothing but tagged fields of two bytes each.
	taggedByte = 100 * time.Nanosecond
	// FreeBytes is how much of a request is not examined for waste.
	FreeBytes = 4 << 10
	// expectedEntrySize turns the size of an answer that is yet to come into its entries.
	expectedEntrySize = 32
)

// MaxBudgetThrottle caps the throttle time that a budget causes. The gateway makes the next request wait in any case.
const MaxBudgetThrottle = time.Second

// MaxRequestWork is the most of a broker's time that one request may take, since other clients wait behind it.
// A subscription whose budget is above the default may take five seconds' worth of its budget, if that is more.
const MaxRequestWork = 500 * time.Millisecond

var errTooMuchWork = fmt.Errorf("%w: the request would take more than %v of a broker's time", ErrLimit, MaxRequestWork)

// charged is what an exchange has been charged so far. It lasts from one attempt to the next.
type charged struct {
	begun, decoded, admitted, timed bool
	deferred                        time.Duration
	// expectedAnswer is the size of the answer that has been paid for.
	expectedAnswer int
}

// Times multiplies a time by a count.
func Times(each time.Duration, count int) time.Duration { return each * time.Duration(count) }

// GatewayWork is the gateway's time for a frame of that size with so many entries.
func GatewayWork(size, entries int) time.Duration {
	return Times(GatewayByte, size) + Times(GatewayEntry, entries)
}

// WorstDecoding is the most that a request of that size can take to decode.
func WorstDecoding(size int) time.Duration {
	size = min(size, MaxRequestSize)
	return Times(DecodedEntry, min(size/2, MaxEntries)) + Times(taggedByte, size)
}

func answerWork(size, entries int) time.Duration {
	return Times(BrokerByte, size) + Times(brokerAnswerEntry, entries)
}

// Spend charges for work that has been done.
func (c *Client) Spend(broker, gateway time.Duration) {
	c.Charges.Spend(policy.BrokerWork, int(broker))
	c.Charges.Spend(policy.GatewayWork, int(gateway))
}

// ChargeOwn charges for a request that the connection has answered itself.
func (c *Client) ChargeOwn(size int) { c.Spend(0, GatewayRequest+WorstDecoding(size)) }

// InDebt reports whether the connection has charges to pay off, during which its requests wait for [wait.Budget].
func (c *Client) InDebt() bool {
	owed, _ := c.Charges.Debt()
	return owed > 0
}

// PrechargeDecoding charges in advance, and only once, the most that decoding the request can cost. Otherwise each new connection could have one
// request decoded for nothing.
func (x *Exchange) PrechargeDecoding() {
	if !x.charged.begun && !x.Cost.MovesRecords {
		x.Charges.Precharge(policy.GatewayWork, int(GatewayRequest+WorstDecoding(x.Header.Size)))
	}
	x.charged.begun = true
}

// NoteDecoded corrects that charge. dropped counts the bytes that decoding has discarded, such as repeated tagged fields.
func (x *Exchange) NoteDecoded(entries, dropped int) {
	work := Times(GatewayByte, x.Header.Size) + Times(DecodedEntry, entries) + Times(taggedByte, dropped)
	switch {
	case x.Cost.MovesRecords:
		x.Decoding += work
	case x.charged.decoded:
		x.DeferCharge(work)
	default:
		x.Spend(0, work-WorstDecoding(x.Header.Size))
		x.Charges.Confirm(policy.GatewayWork)
	}
	x.charged.decoded = true
}

// NoteUndecoded is NoteDecoded for a request that passes unread, and so costs nothing more at each further attempt.
func (x *Exchange) NoteUndecoded() {
	if !x.charged.decoded {
		x.NoteDecoded(0, 0)
	}
}

// DeferCharge counts work of the gateway's that each attempt repeats. Charged at once, it could keep the request waiting for ever.
func (x *Exchange) DeferCharge(work time.Duration) { x.charged.deferred += work }

// ChargeDeferred charges for that work, once the request has been consumed.
func (x *Exchange) ChargeDeferred() { x.Spend(0, x.charged.deferred) }

// Admit is the last step before a request goes to the broker. It charges for the broker's work in advance, and reserves its memory.
func (x *Exchange) Admit(size, entries int) (wait.Wait, error) {
	declared := &x.Attempt.Declared
	if !x.charged.admitted && !x.Cost.MovesRecords {
		if err := x.prechargeWork(size, entries); err != nil {
			return wait.Wait{}, err
		}
	}
	memory := entries*x.Cost.EntryMemory + brokerCopies*declared.Answer + declared.Memory + size
	if !x.Cost.MovesRecords { // a broker does not decode records
		memory += (brokerCopies - 1) * size
	}
	if x.InDebt() || !x.Charges.ReserveBytes(memory) {
		return wait.For(wait.Budget), nil
	}
	x.charged.timed, x.MaxBrokerWait = declared.Timed, declared.MaxBrokerWait
	return wait.Wait{}, nil
}

func (x *Exchange) prechargeWork(size, entries int) error {
	declared := &x.Attempt.Declared
	x.charged.admitted, x.charged.expectedAnswer = true, declared.Answer
	work := x.Cost.Request + Times(x.Cost.Entry, entries) + Times(BrokerByte, size) + declared.Work
	if !x.Transparent() && work > max(MaxRequestWork, time.Duration(5*x.Charges.Budget(policy.BrokerWork).Own)) {
		return errTooMuchWork
	}
	expectedEntries := declared.Answer / expectedEntrySize
	x.Charges.Precharge(policy.BrokerWork, int(work+answerWork(declared.Answer, expectedEntries)))
	x.Charges.Precharge(policy.GatewayWork, int(GatewayWork(declared.Answer, expectedEntries)))
	x.Charges.Precharge(policy.StateWrites, declared.Written)
	return nil
}

// ChargeAnswer charges for a broker's answer, less what was charged for it in advance.
func (x *Exchange) ChargeAnswer(size, entries int) {
	size -= x.charged.expectedAnswer
	entries -= x.charged.expectedAnswer / expectedEntrySize
	x.Spend(answerWork(size, entries), GatewayWork(size, entries))
	if x.charged.timed {
		x.Spend(x.Now.Sub(x.Started), 0)
	}
}

// BudgetThrottle is how long the client should pause because of the budgets.
func (x *Exchange) BudgetThrottle() time.Duration {
	owed, _ := x.Charges.Debt()
	return min(max(owed, x.BudgetWait), MaxBudgetThrottle)
}
