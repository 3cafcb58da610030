//go:build e2e

package zones

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

func TestTheManualsTopologyIsThatOfItsExample(t *testing.T) {
	t.Parallel()
	var swaps []string
	for _, zone := range zones {
		id := string('0' + brokerOf(zone))
		swaps = append(swaps, "euw1-az"+id, testbed.Rack(zone), "kafka-"+id+".internal:9092", cluster.Address(brokerOf(zone), testbed.Plaintext))
	}
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Join("../..", path))
		testbed.Must(t, err)
		return strings.NewReplacer(swaps...).Replace(string(text))
	}
	file := filepath.Join(t.TempDir(), "zones.yaml")
	testbed.Replace(t, file, []byte(read("examples/zones.yaml")))
	shown := regexp.MustCompile("(?s)\\$ headgate topology -c examples/zones.yaml\n(.*?)```").FindStringSubmatch(read("docs/guides/zones.md"))
	// The racks' names differ in length here, and so do the columns.
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	testbed.Eventually(t, func() error {
		if printed := testbed.Output(t, testbed.CLI(t), "topology", "-c", file); shown == nil || words(shown[1]) != words(printed) {
			return fmt.Errorf("docs/guides/zones.md does not show:\n%s", printed)
		}
		return nil
	})
}
