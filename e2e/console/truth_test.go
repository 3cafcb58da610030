//go:build e2e

package console_test

import (
	"flag"
	"testing"
	"time"
)

var soak = flag.Bool("soak", false, "also run the cases that take minutes")

func TestTheConsoleIsGreenOnlyWhenAllIsWell(t *testing.T) {
	t.Parallel()
	playEveryCase(startSite(t, false))
}

func TestTheConsoleIsTheSameBehindATLSProxy(t *testing.T) {
	t.Parallel()
	playEveryCase(startSite(t, true))
}

func playEveryCase(s *site) {
	s.run("a throttled kcat is throttled at every look, at a true rate", throttledKcat)
	s.run("a wait for a budget is shown", budgetWait)
	s.run("a lock shows for its address and its range", lockByAddress)
	s.run("a lock leads with its first cause, and outlasts it", lockWithAnotherCause)
	s.run("one recovery does not hide another failure", partialRecovery)
	s.run("a mistyped source and an expired credential are on the overview", configurationFaults)
	s.run("an address is answered for by itself", addresses)
	s.run("refused topics keep their names, until they are granted", refusedTopics)
	s.run("a long list leads to the rest", longList)
	s.run("the page updates under focus and under the mouse", updatesUnderFocus)
	s.run("a narrow page wraps and keeps its scroll", narrowPage)
	s.run("the pasted unlock works", pastedUnlock)
	s.run("a stopped gateway is named until it is replaced or forgotten", stoppedGateway)
	s.run("a stopped cluster cannot be reached", stoppedKafka)
	s.run("a refused credential is not taken for silence", refusedCredential)
}

func TestTheConsoleStillKnowsAfterSixMinutes(t *testing.T) {
	if !*soak {
		t.Skip("it takes 7 minutes; `make soak-console` runs it")
	}
	t.Parallel()
	s := startSite(t, false)
	s.subscribe("forgetful", nil)
	s.subscribe("steady", nil)
	s.save()
	s.connect(s.east, "127.0.9.1", "steady")
	s.fail(1, s.east, "127.0.9.2", "forgetful", "wrong")
	s.west.Kill()
	s.wantGateway("west", "bad", "silent", "1 of 2")
	time.Sleep(6 * time.Minute)

	s.wantGateway("west", "bad", "gone", "1 of 2")
	s.operate("kick", "--subscription", "forgetful") // which fails while a gateway is silent
	s.operate("forget", "west")
	s.wantGateway("east", "fine", "current", "1 of 1")

	s.wantEverywhere("forgetful", "idle", " min ago: wrong password")
	s.search("forgetful")
	s.wantNone(".verdict", "DNS", "firewall")
	s.search("127.0.9.1")
	s.await(`.verdict[data-level="fine"]`, "127.0.9.1 is connected")
}
