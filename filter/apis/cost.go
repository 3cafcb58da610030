package apis

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

// Costs are estimates of time and memory, which `make soak-costs` compares with a real broker's.

// cost is what one API's requests cost a broker. Every row of the table that reaches a broker has one.
type cost struct {
	// request is the broker's time for each request, and entry for each topic, partition or other entry of its lists.
	request, entry time.Duration
	// entryMemory is what the broker holds for each entry until it has answered, that entry's answer included.
	entryMemory int
	// movesRecords says that a request is charged afterwards, and only for what moved no records.
	movesRecords bool
	// hashesKeys says that the broker's time for a list grows far faster than the list, if the client chooses its keys.
	hashesKeys bool
}

func keyed(c cost) cost {
	c.hashesKeys = true
	return c
}

// The costs that several APIs have.
var (
	// A lookup is answered from the broker's memory.
	lookup = cost{request: 100 * time.Microsecond, entry: 3 * time.Microsecond, entryMemory: 256}
	// A coordinated request is queued for a coordinator.
	coordinated = cost{request: 100 * time.Microsecond, entry: 2 * time.Microsecond, entryMemory: 512}
	// A logged request waits for the coordinator's write to an internal topic.
	logged = cost{request: 200 * time.Microsecond, entry: 2 * time.Microsecond, entryMemory: 512}
	// A deletion is a write for each entry.
	deletion = cost{request: 200 * time.Microsecond, entry: 16 * time.Microsecond, entryMemory: 512}
	// A fannedOut request makes the broker start a task or a request of its own for each entry.
	fannedOut = cost{request: 500 * time.Microsecond, entry: 40 * time.Microsecond, entryMemory: 4 << 10}
)

// What any request costs a broker, and the gateway.
const (
	brokerByte, brokerAnswerEntry = 5 * time.Nanosecond, 150 * time.Nanosecond
	// A broker holds a request or an answer as it travels, and decoded, in which a string may take two bytes for each.
	brokerCopies = 3
	// BrokerConnection is for a handshake and the gateway's authentication.
	BrokerConnection = 500 * time.Microsecond
	// UnreadAnswer is for filling the buffers on the way to a client that does not read.
	UnreadAnswer = 10 * time.Millisecond

	gatewayRequest, gatewayEntry, gatewayByte = 40 * time.Microsecond, 250 * time.Nanosecond, 4 * time.Nanosecond
	// An entry of a request that is decoded takes longer, and one may be nothing but tagged fields of two bytes each.
	decodedEntry, taggedByte = time.Microsecond, 100 * time.Nanosecond
	// expectedEntrySize turns the size of an answer that is yet to come into its entries.
	expectedEntrySize = 32
)

// MaxBudgetThrottle caps the throttle time that a budget causes. The gateway makes the next request wait in any case.
const MaxBudgetThrottle = time.Second

// MaxRequestWork is the most of a broker's time that one request may take, since other clients wait behind it.
// A subscription whose budget is above the default may take five seconds' worth of that.
const MaxRequestWork = 500 * time.Millisecond

var errTooMuchWork = fmt.Errorf("%w: the request would take more than %v of a broker's time", ErrLimit, MaxRequestWork)

// ErrOverBudget asks for the same request again once the connection's charges are paid and its reservations granted.
var ErrOverBudget = errors.New("the request waits for a budget")

// charged is what an exchange has been charged so far.
type charged struct {
	begun, decoded, admitted bool
	// deferred is work of the gateway's that each attempt repeats. Charged at once, it could keep the request waiting for ever.
	deferred time.Duration
	// expected is the size of the answer that has been paid for.
	expected int
	timed    bool
}

// declared is what a handler has said of the request in hand, beyond its row's cost.
type declared struct {
	// work is the broker's, and answer is the size that the broker's answer may have beyond what the entries account for.
	work   time.Duration
	answer int
	// written is how many bytes the request adds to an internal topic.
	written int
	// memory is what the broker needs to work on it.
	memory int
	// timed says that the broker's work depends on the stored records, and so is charged by how long the answer takes.
	timed bool
	// waits is how long the broker may keep the request.
	waits time.Duration
}

func times(each time.Duration, count int) time.Duration { return each * time.Duration(count) }

func gatewayWork(size, entries int) time.Duration {
	return times(gatewayByte, size) + times(gatewayEntry, entries)
}

// worstDecoding is the most that a request of that size can take to decode.
func worstDecoding(size int) time.Duration {
	size = min(size, MaxRequestSize)
	return times(decodedEntry, min(size/2, MaxEntries)) + times(taggedByte, size)
}

func answerWork(size, entries int) time.Duration {
	return times(brokerByte, size) + times(brokerAnswerEntry, entries)
}

// spend charges for work that has been done.
func (s *Session) spend(broker, gateway time.Duration) {
	s.Charges.Spend(policy.BrokerWork, int(broker))
	s.Charges.Spend(policy.GatewayWork, int(gateway))
}

// awaitCharges keeps the request in hand waiting while the connection has a debt.
func (s *Session) awaitCharges() error {
	if owed, _ := s.Charges.Debt(); owed > 0 {
		return ErrOverBudget
	}
	return nil
}

// begin books the most that decoding the request can cost. Otherwise each new connection could have one decoded for nothing.
func (s *Session) begin(x *Exchange) error {
	if !x.charged.begun && !x.cost.movesRecords {
		s.Charges.Precharge(policy.GatewayWork, int(gatewayRequest+worstDecoding(x.Header.Size)))
	}
	x.charged.begun = true
	return s.awaitCharges()
}

// ChargeOwn charges for a request that the connection has answered itself.
func (s *Session) ChargeOwn(size int) { s.spend(0, gatewayRequest+worstDecoding(size)) }

// noteDecoded corrects that booking. dropped counts the bytes that decoding has left no trace of.
func (s *Session) noteDecoded(x *Exchange, entries, dropped int) {
	work := times(gatewayByte, x.Header.Size) + times(decodedEntry, entries) + times(taggedByte, dropped)
	switch {
	case x.cost.movesRecords:
		x.moved.decoding += work
	case x.charged.decoded:
		x.charged.deferred += work
	default:
		s.spend(0, work-worstDecoding(x.Header.Size))
		s.Charges.Confirm(policy.GatewayWork)
	}
	x.charged.decoded = true
}

// droppedBytes finds those of a large request, as when it repeats one tagged field.
func droppedBytes(x *Exchange, request kmsg.Request) int {
	if x.Header.Size <= freeBytes || x.cost.movesRecords {
		return 0
	}
	return max(0, x.Header.Size-freeBytes-len(request.AppendTo(make([]byte, 0, x.Header.Size))))
}

// admit is the last step before a request goes to the broker. It books the broker's work and reserves its memory.
func (s *Session) admit(x *Exchange, size, entries int) error {
	c, d := x.cost, s.declared
	if !x.charged.admitted && !c.movesRecords {
		x.charged.admitted, x.charged.expected = true, d.answer
		expectedEntries := d.answer / expectedEntrySize
		work := c.request + times(c.entry, entries) + times(brokerByte, size) + d.work
		if !s.transparent() && work > max(MaxRequestWork, time.Duration(5*s.Charges.Budget(policy.BrokerWork).Own)) {
			return errTooMuchWork
		}
		s.Charges.Precharge(policy.BrokerWork, int(work+answerWork(d.answer, expectedEntries)))
		s.Charges.Precharge(policy.GatewayWork, int(gatewayWork(d.answer, expectedEntries)))
		s.Charges.Precharge(policy.StateWrites, d.written)
	}
	if err := s.awaitCharges(); err != nil {
		return err
	}
	memory := entries*c.entryMemory + brokerCopies*d.answer + d.memory + size
	if !c.movesRecords { // records are not decoded
		memory += (brokerCopies - 1) * size
	}
	if !s.Charges.ReserveBytes(memory) || x.check.step == checked && !s.Charges.ReserveRecords(x.check.records) {
		return ErrOverBudget
	}
	x.charged.timed, x.Waits = d.timed, d.waits
	return nil
}

// chargeAnswer charges for a broker's answer, less what was booked for it.
func (s *Session) chargeAnswer(x *Exchange, size, entries int) {
	expected := x.charged.expected
	size, entries = size-expected, entries-expected/expectedEntrySize
	s.spend(answerWork(size, entries), gatewayWork(size, entries))
	if x.charged.timed {
		s.spend(s.Now.Sub(x.Started), 0)
	}
}

// budgetThrottle is how long the client should rest because of the budgets.
func (s *Session) budgetThrottle(x *Exchange) time.Duration {
	owed, _ := s.Charges.Debt()
	return min(max(owed, x.Throttled), MaxBudgetThrottle)
}
