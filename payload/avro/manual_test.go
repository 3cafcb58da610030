package avro

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// manualRows returns the cells of the table in docs/reference/avro.md that has the given heading row.
func manualRows(t *testing.T, heading string) (rows [][]string) {
	page, err := os.ReadFile("../../docs/reference/avro.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, found := strings.Cut(string(page), heading+"\n")
	if !found {
		t.Fatalf("no table has the heading %s", heading)
	}
	table, _, _ = strings.Cut(table, "\n\n")
	for _, line := range strings.Split(strings.TrimSpace(table), "\n")[1:] {
		rows = append(rows, strings.Split(strings.Trim(line, "| "), " | "))
	}
	return rows
}

func TestTheManualsNumbersBehaveAsItSays(t *testing.T) {
	schemas := map[string]string{
		"double": `"double"`, "float": `"float"`, "long": `"long"`, "decimal(5,2)": decimalOf(5, 2), "timestamp-millis": millis,
	}
	for _, row := range manualRows(t, "| Type | Sent | Read back |") {
		p, got := compile(t, schemas[strings.Trim(row[0], "`")]), "Refused"
		if payload, err := p.FromJSON(nil, []byte(strings.Trim(row[1], "`")), nil, noLimit); err == nil {
			got = "`" + toJSON(t, p, payload) + "`"
		}
		if got != row[2] {
			t.Errorf("%v: got %s", row, got)
		}
	}
}

func TestTheManualsPathsParse(t *testing.T) {
	for _, row := range manualRows(t, "| Path | Selects |") {
		for _, quoted := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(row[0], -1) {
			path(t, quoted[1])
		}
	}
}

func TestTheManualStatesTheLimits(t *testing.T) {
	var stated []int
	for _, row := range manualRows(t, "| Limit | Most |") {
		limit, _ := strconv.Atoi(strings.ReplaceAll(row[1], ",", ""))
		stated = append(stated, limit)
	}
	limits := []int{
		MaxSchemaSize, MaxReferences, MaxSchemaDepth, MaxNameLength, MaxDecimalDigits, MaxPathSteps,
		MaxDepth, MaxEmptyItems, MaxJSONValues, MaxWorkPerByte,
	}
	if diff := cmp.Diff(limits, stated); diff != "" {
		t.Errorf("(-code +manual):\n%s", diff)
	}
}
