package oidc

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAKeyIsWithdrawnOnlyByAnAnswerThatLacksIt(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		told := make(chan struct{}, 16)
		r.keyring.OnWithdrawal = func() { told <- struct{}{} }
		v := r.open()
		token := checkToken(v, r.Token("app"))
		<-told // of the first answer
		for _, step := range []struct {
			name      string
			change    func()
			withdrawn bool
		}{
			{"a second key", r.Rotate, false},
			{"an outage", func() { r.SetDown(true); r.Withdraw() }, false},
			{"an answer without it", func() { r.SetDown(false) }, true},
		} {
			step.change()
			time.Sleep(2 * keyLifetime)
			synctest.Wait()
			if got := v.Withdrawn(token.Holders[0].Provider, token.Key); got != step.withdrawn || len(told) > 0 != step.withdrawn {
				t.Errorf("after %s withdrawn is %t, and the gateway was told %d times", step.name, got, len(told))
			}
		}
	})
}
