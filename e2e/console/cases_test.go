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
	runEveryCase(startSystem(t, false))
}

func TestTheConsoleIsTheSameBehindATLSProxy(t *testing.T) {
	t.Parallel()
	runEveryCase(startSystem(t, true))
}

func runEveryCase(s *system) {
	s.run("a throttled kcat is shown as throttled at every refresh, at its real rate", throttledKcat)
	s.run("a wait for a budget is shown", budgetWait)
	s.run("a lock shows for its address and its range", lockByAddress)
	s.run("a lock is shown after its original cause, and remains when that is fixed", lockWithAnotherCause)
	s.run("one recovery does not hide another failure", partialRecovery)
	s.run("a mistyped source and an expired credential are on the overview", configurationErrors)
	s.run("a search for an address shows only that address", addresses)
	s.run("refused topics keep their names, until they are granted", refusedTopics)
	s.run("a long list leads to the rest", longList)
	s.run("the page updates under focus and under the mouse", updatesUnderFocus)
	s.run("a narrow page wraps and keeps its scroll", narrowPage)
	s.run("the pasted unlock works", pastedUnlock)
	s.run("a stopped gateway is named until it is replaced or forgotten", stoppedGateway)
	s.run("a stopped cluster cannot be reached", stoppedKafka)
	s.run("a refused credential is not reported as a missing response", refusedCredential)
}

func TestTheConsoleStillShowsAFailureAfterSixMinutes(t *testing.T) {
	if !*soak {
		t.Skip("it takes 7 minutes; `make soak-console` runs it")
	}
	t.Parallel()
	s := startSystem(t, false)
	s.subscribe("forgetful", nil)
	s.subscribe("steady", nil)
	s.save()
	s.connect(s.east, "127.0.9.1", "steady")
	s.fail(1, s.east, "127.0.9.2", "forgetful", "wrong")
	s.west.Kill()
	s.wantGateway("west", "bad", "silent", "1 of 2")
	time.Sleep(6 * time.Minute)

	s.wantGateway("west", "bad", "gone", "1 of 2")
	s.runCommand("kick", "--subscription", "forgetful") // which fails while a gateway is silent
	s.runCommand("forget", "west")
	s.wantGateway("east", "fine", "current", "1 of 1")

	s.wantEverywhere("forgetful", "idle", " min ago: wrong password")
	s.search("forgetful")
	s.wantNone(".verdict", "DNS", "firewall")
	s.search("127.0.9.1")
	s.await(`.verdict[data-level="fine"]`, "127.0.9.1 is connected")
}
