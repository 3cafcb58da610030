package auth

import (
	"time"

	"github.com/headgate/headgate/filter/reason"
)

// On a listener with signIn: broker, the client authenticates to the broker, and the machine observes the messages.

var errRefusedByBroker = reason.Errorf("refused_by_broker", "the broker refused the client's credentials")

// BrokerAnswer is a broker's answer to one SASL message.
type BrokerAnswer struct {
	Reply   []byte
	Refused bool
	// Lifetime is zero unless the broker wants the client to authenticate again.
	Lifetime time.Duration
}

// Readable reports whether the machine can tell from the messages when the broker has accepted the client.
func (m *Machine) Readable() bool { return m.observer.Readable() }

func (m *Machine) askBroker(c Conditions) Result {
	if m.observer.Err != nil {
		return m.judge(Step{Done: true, Err: m.observer.Err}, c)
	}
	return Result{Outcome: AskBroker, Reply: m.proof.message}
}

// BrokerAnswered follows AskBroker.
func (m *Machine) BrokerAnswered(answer BrokerAnswer, c Conditions) Result {
	if answer.Lifetime > 0 {
		m.proof.expires = c.Now.Add(answer.Lifetime)
	}
	step := Step{Reply: answer.Reply}
	switch {
	case answer.Refused:
		step.Done, step.Err = true, errRefusedByBroker
	case m.observer.Accepted(answer.Reply):
		step.Done, step.Credential = true, c.Policy.ListenerCredential(m.observer.Username)
	}
	return m.judge(step, c)
}

// AssumeAccepted ends a conversation whose messages cannot be read, when the client sends something else. If the broker
// has not accepted the client, the broker closes the connection. It reports false for any other conversation.
func (m *Machine) AssumeAccepted(c Conditions) (Result, bool) {
	if m.observer == nil || m.observer.Readable() || !m.observer.Begun() {
		return Result{}, false
	}
	m.proof = proof{began: c.Now, expires: m.proof.expires}
	return m.judge(Step{Done: true, Credential: c.Policy.ListenerCredential("")}, c), true
}
