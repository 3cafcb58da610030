package avro

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestNestingIsBoundedAlikeInBothEncodings(t *testing.T) {
	p := compile(t, record("Link", `next ["null","Link"]`))
	text := func(depth int) string { return strings.Repeat(`{"next":`, depth) + "null" + strings.Repeat("}", depth) }
	payload := func(depth int) []byte { return append(bytes.Repeat([]byte{2}, depth-1), 0) }
	if got := toJSON(t, p, payload(MaxDepth)); got != text(MaxDepth) || p.Validate(fromJSON(t, p, got)) != nil {
		t.Errorf("the deepest value does not survive a round trip: %s", got)
	}
	for _, depth := range []int{MaxDepth + 1, 1 << 20} {
		_, errFrom := p.FromJSON(nil, []byte(text(depth)), nil, noLimit)
		_, errTo := p.ToJSON(nil, payload(depth), noLimit)
		_, errPlain := jsonRedaction(t, nil).Apply(nil, []byte(text(depth)), noLimit)
		for _, err := range []error{errFrom, errTo, errPlain, p.Validate(payload(depth))} {
			wantError(t, err, "", reasonDepth)
			if len(err.Error()) > 400 {
				t.Errorf("the message has %d bytes", len(err.Error()))
			}
		}
	}
}

func TestADefaultCannotTakeAValuePastTheDepth(t *testing.T) {
	p := compile(t, record("Link", `next ["null","Link"]`, `list `+arrayOf(`"int"`)+`,"default":[]`))
	text := strings.Repeat(`{"next":`, MaxDepth) + "null" + strings.Repeat("}", MaxDepth)
	_, err := p.FromJSON(nil, []byte(text), nil, noLimit)
	wantError(t, err, "", reasonBadDefault)
}

func TestAHugeValueOfZeroBytesIsValidatedQuicklyAndDecodedUpToTheLimit(t *testing.T) {
	schema := record("R0", `a "null"`)
	for i := 1; i < 60; i++ {
		schema = record(fmt.Sprint("R", i), "a "+schema, fmt.Sprintf(`b "R%d"`, i-1))
	}
	p := compile(t, arrayOf(schema))
	payload := wire(MaxEmptyItems, 0)
	if err := p.Validate(payload); err != nil {
		t.Error(err)
	}
	if _, err := p.ToJSON(nil, payload, 1<<16); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestCountsInJSONAreBounded(t *testing.T) {
	list := func(item string, count int) []byte {
		return []byte("[" + strings.Repeat(item+",", count-1) + item + "]")
	}
	nulls := compile(t, arrayOf(`"null"`))
	if err := nulls.Validate(fromJSON(t, nulls, string(list("null", MaxEmptyItems)))); err != nil {
		t.Error(err)
	}
	_, err := nulls.FromJSON(nil, list("null", MaxEmptyItems+1), nil, noLimit)
	wantError(t, err, "$", reasonEmptyItems)

	_, err = compile(t, arrayOf(`"int"`)).FromJSON(nil, list("0", MaxJSONValues), nil, noLimit)
	wantError(t, err, "", reasonValues)
}

// lateChoice is a union whose branches can be told apart only after the union inside them has been encoded.
var lateChoice = unionOf(`"null"`, record("A",
	`next `+unionOf(`"null"`, `"A"`, record("B", `next ["null","A","B"]`, `tag "string"`)), `tag "int"`), `"B"`)

func lateChoices(depth int, innermost string) string {
	return strings.Repeat(`{"next":`, depth) + innermost + strings.Repeat(`,"tag":"b"}`, depth)
}

func TestNestedUnionsAreNotSearchedExponentially(t *testing.T) {
	p := compile(t, lateChoice)
	text := lateChoices(60, "null")
	wantSameJSON(t, toJSON(t, p, fromJSON(t, p, text)), text)

	_, err := p.FromJSON(nil, []byte(lateChoices(MaxDepth, "true")), nil, noLimit)
	wantError(t, err, "$", p.root.mismatchReason)
}

func TestASearchThatTakesTooLongIsRejected(t *testing.T) {
	var branches, nullFields []string
	for i := range 4 * MaxWorkPerByte {
		branches = append(branches, record(fmt.Sprint("R", i), `text "string"`, `tag "int"`))
		nullFields = append(nullFields, fmt.Sprintf(`f%d "null"`, i))
	}
	for schema, text := range map[string]string{
		unionOf(branches...):                   `{"text":"` + strings.Repeat("x", 1<<16) + `","tag":false}`,
		arrayOf(record("Wide", nullFields...)): "[" + strings.Repeat("{},", 1<<12) + "{}]",
	} {
		_, err := compile(t, schema).FromJSON(nil, []byte(text), nil, noLimit)
		wantError(t, err, "", reasonWork)
	}
}

func TestWorkIsLinearInTheInput(t *testing.T) {
	joined := func(count int, item func(i int) string) []string {
		items := make([]string, count)
		for i := range items {
			items[i] = item(i)
		}
		return items
	}
	backwards := func(size int) string {
		return "{" + strings.Join(joined(size, func(i int) string { return fmt.Sprintf(`"f%05d":1`, size-1-i) }), ",") + "}"
	}
	for name, build := range map[string]func(size int) (schema, text string){
		"fields backwards": func(size int) (string, string) {
			return record("R", joined(size, func(i int) string { return fmt.Sprintf(`f%05d "int"`, i) })...), backwards(size)
		},
		"unknown fields": func(size int) (string, string) { return record("R"), backwards(size) },
		"nested unions": func(size int) (string, string) {
			return arrayOf(lateChoice), "[" + strings.Join(joined(size, func(int) string { return lateChoices(8, "null") }), ",") + "]"
		},
	} {
		work := func(size int) int {
			schema, text := build(size)
			var e encoder
			if !e.encode(nil, []byte(text), compile(t, schema).root, false, noLimit, MaxDepth) {
				t.Fatalf("%s: %v", name, e.err())
			}
			return e.work
		}
		if small, large := work(300), work(3000); large > 11*small {
			t.Errorf("%s: ten times the input takes %d steps, against %d", name, large, small)
		}
	}
}
