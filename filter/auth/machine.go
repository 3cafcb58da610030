// Package auth authenticates clients by password, token or certificate, and holds the gateway's own SASL identity towards brokers.
// It has no sockets and no clock, and knows nothing of the protocol that carries the messages.
package auth

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/lockout"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/policy"
)

// CheckTimeout is how long a password or a token may wait to be checked.
const CheckTimeout = 10 * time.Second

var (
	// ErrMechanism is for a SASL mechanism that the listener does not offer.
	ErrMechanism = reason.Errorf("mechanism", "the client asked for a SASL mechanism that the gateway does not support")
	// ErrHashersBusy is the error of an Unavailable result when the check could not run in time.
	ErrHashersBusy = reason.Errorf("hashers_busy", "too many passwords or tokens are waiting to be checked")

	errFailingAddress = reason.Errorf("failed_sign_ins", "authentication from this address keeps failing")
)

// Checker does the slow part of authentication on other goroutines. No method blocks.
type Checker interface {
	// Compute runs job, and shares the goroutines fairly among addresses. It reports false if too many jobs are waiting.
	Compute(from clientip.Address, job func()) bool
	// CheckToken verifies a bearer token as Compute would, and then calls done. It reports false if too many are waiting.
	CheckToken(from clientip.Address, token string, done func(Token)) bool
	// KeyWithdrawn reports whether a provider has stopped publishing a key.
	KeyWithdrawn(policy.Provider, SigningKey) bool
}

// Outcome says what the caller of a [Machine] must do next.
type Outcome uint8

// The outcomes of a step.
const (
	// Challenge: send the Reply, and give the client's next message to [Machine.Receive].
	Challenge Outcome = iota
	// Backoff: call [Machine.Resume] at Until. Err says why the client waits.
	Backoff
	// Checking: call [Machine.Resume] when the machine signals, or at Until.
	Checking
	// AskBroker: send the Reply to the broker, and give its answer to [Machine.BrokerAnswered].
	AskBroker
	// Accepted: at Until, recheck the Principal and send the Reply.
	Accepted
	// Rejected: at Until, tell the client ClientMessage.
	Rejected
	// TooManyAttempts: close without a verdict, since too many attempts with the username are waiting for theirs.
	TooManyAttempts
	// Unavailable: close without a verdict, so that the client tries again.
	Unavailable
)

// Result is the outcome of one step.
type Result struct {
	Outcome   Outcome
	Until     time.Time
	Reply     []byte
	Principal Principal
	// Named is the credential that the client claimed, if the policy has it. Any other name could be a mistyped password.
	Named *policy.Credential
	// Err is for the operator, and ClientMessage for the client, which learns nothing from it about the credential.
	Err           error
	ClientMessage string
	// Locks says that this failure has locked the username.
	Locks bool
}

// Machine is one client's authentication, from its choice of a mechanism to a verdict. It is not safe for concurrent use.
type Machine struct {
	checker  Checker
	lockouts *lockout.Tracker
	signal   func()
	// renews is nil unless the client is authenticating again.
	renews *policy.Credential

	mechanism string
	// A password has a conversation, and a client that authenticates to a broker has an observer.
	conversation Conversation
	observer     *Observer
	proof        proof
	// check is nil unless the proof is with the checker.
	check *check
}

// proof is the last message of the client's, and what is known of it.
type proof struct {
	message []byte
	// username is set when the message is a guess at that user's password.
	username string
	// began is when the gateway started to check it.
	began time.Time
	// expires is set by a token or a broker. holders and key are set for a token whose signature is good.
	expires time.Time
	holders []policy.TokenHolder
	key     SigningKey
}

// check is work that another goroutine does. That goroutine sets finish, which then runs on the machine's own.
type check struct {
	finish    atomic.Pointer[func(Conditions) Result]
	cancelled atomic.Bool
}

// NewMachine starts an authentication, which renews an earlier one unless that credential is nil.
// After a Checking result it calls signal, from any goroutine, when the check is over.
func NewMachine(checker Checker, lockouts *lockout.Tracker, renews *policy.Credential, signal func()) Machine {
	return Machine{checker: checker, lockouts: lockouts, renews: renews, signal: signal}
}

// Mechanism is empty until Start.
func (m *Machine) Mechanism() string { return m.mechanism }

// Start chooses a SASL mechanism. Where brokers authenticate clients, they decide which mechanisms there are.
func (m *Machine) Start(p *policy.Policy, mechanism string) error {
	m.mechanism = mechanism
	switch {
	case p.Authentication == policy.AtBroker:
		m.observer = &Observer{Mechanism: mechanism}
	case slices.Contains(p.Mechanisms, mechanism):
		m.conversation = Start(mechanism, p.Credential)
	default:
		return ErrMechanism
	}
	return nil
}

// Receive takes one SASL message.
func (m *Machine) Receive(message []byte, c Conditions) Result {
	m.proof = proof{message: message}
	username, isGuess := m.claim(message)
	if !isGuess || m.renews != nil {
		return m.startCheck(c)
	}
	// The backoff comes before the hashing, so that a guesser that hangs up causes no work and learns nothing.
	m.proof.username = username
	backoff := m.lockouts.Delay(m.attempt(c), c.Now)
	if backoff > 0 {
		return Result{Outcome: Backoff, Until: c.Now.Add(backoff), Named: c.Policy.Credential(username), Err: errFailingAddress}
	}
	return m.startCheck(c)
}

// claim tells whom a message is about, and whether it is the one that proves it.
func (m *Machine) claim(message []byte) (username string, isGuess bool) {
	switch {
	case m.observer != nil:
		isGuess = m.observer.Sent(message)
		return m.observer.Username, isGuess
	case m.conversation != nil:
		return m.conversation.Claim(message)
	}
	return "", true
}

// Resume follows Backoff and Checking.
func (m *Machine) Resume(c Conditions) Result {
	if m.check == nil {
		return m.startCheck(c)
	}
	finish := m.check.finish.Load()
	m.check = nil
	if finish == nil {
		return Result{Outcome: Unavailable, Err: ErrHashersBusy}
	}
	return (*finish)(c)
}

// Cancel spares the checker a password whose client has gone.
func (m *Machine) Cancel() {
	if m.check != nil {
		m.check.cancelled.Store(true)
	}
}

func (m *Machine) startCheck(c Conditions) Result {
	m.proof.began = c.Now
	switch {
	case m.observer != nil:
		return m.askBroker(c)
	case m.mechanism == policy.OAuthBearer:
		return m.checkToken(c)
	case m.conversation.Slow():
		return m.hashPassword(c)
	}
	return m.judge(m.conversation.Step(m.proof.message), c)
}

func (m *Machine) hashPassword(c Conditions) Result {
	conversation, message := m.conversation, m.proof.message
	running := m.newCheck()
	accepted := m.checker.Compute(clientip.AddressOf(c.Address), func() {
		if running.cancelled.Load() {
			return
		}
		step := conversation.Step(message)
		m.endCheck(running, func(c Conditions) Result { return m.judge(step, c) })
	})
	return checking(accepted, c.Now)
}

func (m *Machine) newCheck() *check {
	m.check = new(check)
	return m.check
}

// endCheck runs on the checker's goroutine.
func (m *Machine) endCheck(ended *check, finish func(Conditions) Result) {
	ended.finish.Store(&finish)
	m.signal()
}

func checking(accepted bool, now time.Time) Result {
	if !accepted {
		return Result{Outcome: Unavailable, Err: ErrHashersBusy}
	}
	return Result{Outcome: Checking, Until: now.Add(CheckTimeout)}
}
