package ledger

import (
	"strings"
	"testing"
)

func TestAFramerCountsMessagesHoweverTheyAreSplit(t *testing.T) {
	const stream = "+OK\r\n*3\r\n:1\r\n$4\r\n*\r\n$\r\n*2\r\n$-1\r\n$0\r\n\r\n-ERR no\r\n*0\r\n*-1\r\n"
	for at := range len(stream) {
		var f framer
		f.scan([]byte(stream[:at]))
		f.scan([]byte(stream[at:]))
		if f.malformed || f.messages != 5 {
			t.Fatalf("split at %d, it is %+v", at, f)
		}
	}
}

func TestAFramerRefusesWhatWouldExhaustOrConfuseTheClient(t *testing.T) {
	for _, stream := range []string{
		"$99999999999\r\n", "$-7\r\n", "$?\r\n", "*999\r\n", "\n", "+OK\n", ">1\r\n",
		strings.Repeat("*1\r\n", maxElements+1), "+" + strings.Repeat("a", maxLine),
	} {
		var f framer
		f.scan([]byte(stream))
		if !f.malformed {
			t.Errorf("it takes %.20q", stream)
		}
	}
}
