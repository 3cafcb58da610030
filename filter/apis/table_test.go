package apis

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

var update = flag.Bool("update", false, "rewrite the generated tables of the manual")

func TestTheTableHasDecidedOnEveryKeyAndVersionThatKmsgKnows(t *testing.T) {
	// The highest versions that were looked at, of the APIs whose newer versions are withheld.
	reviewed := map[kmsg.Key]int16{kmsg.AddPartitionsToTxn: 5}
	for key := range int16(kmsg.MaxKey + 1) {
		row, request := table[key], kmsg.RequestForKey(key)
		served := row.own || row.handler != nil
		highest := row.Versions.Max
		if row.Withheld != "" {
			highest = reviewed[row.Key]
		}
		switch {
		case request == nil:
			t.Errorf("kmsg has no request with key %d", key)
		case !served && row.Withheld == "":
			t.Errorf("%s has no row: give it a handler, or the reason to withhold it", kmsg.NameForKey(key))
		case served && highest != request.MaxVersion():
			t.Errorf("%s is decided up to version %d and kmsg knows %d: look for names, ids and addresses in what is new",
				kmsg.NameForKey(key), highest, request.MaxVersion())
		}
	}
}

func TestTheManualsTablesComeFromTheCode(t *testing.T) {
	const path = "../../docs/reference/protocol.md"
	manual, err := os.ReadFile(path)
	expectError(t, err, nil)
	want := string(manual)
	for name, rows := range map[string]string{"offered": offeredRows(), "withheld": withheldRows(), "limits": limitRows()} {
		section := regexp.MustCompile(`(?s)<!-- ` + name + ` -->\n.*<!-- /` + name + ` -->`)
		if !section.MatchString(want) {
			t.Fatalf("the manual has no table of %s", name)
		}
		want = section.ReplaceAllLiteralString(want, "<!-- "+name+" -->\n"+rows+"<!-- /"+name+" -->")
	}
	if *update {
		expectError(t, os.WriteFile(path, []byte(want), 0o644), nil)
		return
	}
	expect(t, "run go test ./filter/apis -run Manual -update; the manual", string(manual), want)
}

func offeredRows() string {
	var rows strings.Builder
	rows.WriteString("| Key | API | Versions | Answered by |\n|---|---|---|---|\n")
	for _, row := range table {
		if versions, ok := row.offered(nil); ok {
			by := map[bool]string{true: "the gateway", false: "a broker"}[row.own]
			fmt.Fprintf(&rows, "| %d | %s | %d-%d | %s |\n", row.Key, row.Key.Name(), versions.Min, versions.Max, by)
		}
	}
	return rows.String()
}

func withheldRows() string {
	names := map[string][]string{}
	var rows []string
	for _, row := range table {
		name := row.Key.Name()
		if row.handler != nil {
			name += fmt.Sprintf(" from version %d", row.Versions.Max+1)
		}
		names[row.Withheld] = append(names[row.Withheld], name)
	}
	delete(names, "")
	for why := range names {
		rows = append(rows, fmt.Sprintf("| %s | %s |\n", why, strings.Join(names[why], ", ")))
	}
	slices.Sort(rows)
	return "| Why | APIs |\n|---|---|\n" + strings.Join(rows, "")
}

func limitRows() string {
	return fmt.Sprintf(`| What | At most | Past it |
|---|---|---|
| A Produce request | %d MiB, or maxSizeBytes | MESSAGE_TOO_LARGE; past %d MiB the connection closes |
| Any other request | %d MiB, and %d MiB under its source names | The connection closes |
| Topics, partitions and other list entries in one request | %d | The connection closes |
| Repeated or missing topics and partitions, in a Produce, a transaction, a share group, OffsetDelete or OffsetForLeaderEpoch; a member's assignors | %d | The connection closes |
| The [estimate](budgets.md#costs) of a broker's time for one request | %v, or five seconds of a larger budget | The connection closes |
| A consumer group or transactional id | %d bytes | INVALID_REQUEST from FindCoordinator; elsewhere the connection closes |
| A topic's name | %d bytes | Produce and Fetch close the connection; elsewhere it is refused |
| What one Fetch asks for | %d MiB | It is lowered. The broker still returns a first batch that is larger |
| A regex | %d bytes, and as many terms with its repeats written out | INVALID_REGULAR_EXPRESSION |
| A regex under its source names | %d KiB, which holds about a thousand matching virtual topics | INVALID_REGULAR_EXPRESSION |
| Partitions in one share session | %d | The connection closes |
| Share group members on one connection | 1 | The connection closes |
`, policy.MaxRequestSize>>20, MaxDiscardedSize>>20, exchange.MaxRequestSize>>20, maxRewrittenSize>>20, exchange.MaxEntries,
		exchange.MaxChosenKeys, exchange.MaxRequestWork, exchange.MaxIDLength, policy.MaxTopicName, datapath.MaxFetchBytes>>20,
		MaxRegexSize, maxSourceRegexSize>>10, MaxSharePartitions)
}

func TestEveryRowThatReachesABrokerHasACost(t *testing.T) {
	for _, row := range table {
		if c := row.cost; row.handler != nil && (c.Request <= 0 || c.Entry <= 0 || c.EntryMemory <= 0) {
			t.Errorf("%s has no cost: say what a request and each of its entries take of a broker's time and memory", row.Key.Name())
		}
	}
}
