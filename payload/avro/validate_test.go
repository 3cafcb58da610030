package avro

import (
	"bytes"
	"math"
	"strings"
	"testing"
)

func TestInvalidAvroIsRejectedWithItsPath(t *testing.T) {
	cards := record("R", `cards `+arrayOf(record("Card", `number "string"`)))
	for _, c := range []struct {
		name, schema string
		payload      []byte
		path, reason string
	}{
		{"nothing", `"int"`, nil, "$", reasonTruncated},
		{"trailing bytes", `"int"`, wire(1, 1), "$", reasonTrailing},
		{"boolean 2", `"boolean"`, []byte{2}, "$", reasonBoolean},
		{"a large int", `"int"`, wire(math.MaxInt32 + 1), "$", reasonRange},
		{"a small int", `"int"`, wire(math.MinInt32 - 1), "$", reasonRange},
		{"an int of six bytes", `"int"`, []byte{0x80, 0x80, 0x80, 0x80, 0x80, 0}, "$", reasonVarint},
		{"a long of 65 bits", `"long"`, append(bytes.Repeat([]byte{0xff}, 9), 2), "$", reasonVarint},
		{"a negative length", `"bytes"`, wire(-1), "$", reasonLength},
		{"a huge length", `"string"`, wire(math.MaxInt64), "$", reasonTruncated},
		{"a surrogate", `"string"`, wire("\xed\xa0\x80"), "$", reasonUTF8},
		{"a key that is not UTF-8", mapOf(`"null"`), wire(1, "\xff", 0), "$", reasonUTF8},
		{"an enum past its end", suit, wire(2), "$", reasonSymbol},
		{"a negative enum", suit, wire(-1), "$", reasonSymbol},
		{"a union past its end", `["null","int"]`, wire(2), "$", reasonBranch},
		{"a negative union", `["null","int"]`, wire(-1), "$", reasonBranch},
		{"a later block", cards, wire(2, "a", "b", 1, "\xc3", 0), "$.cards[2].number", reasonUTF8},
		{"inside a sized block", cards, wire(-1, 2, "\xc3", 0), "$.cards[0].number", reasonUTF8},
		{"a block shorter than it says", arrayOf(`"int"`), wire(-1, 2, 7, 0), "$", reasonBlockSize},
		{"a block longer than it says", arrayOf(`"int"`), wire(-2, 1, 7, 7, 0), "$", reasonBlockSize},
		{"a block of negative size", arrayOf(`"int"`), wire(-1, -1, 7, 0), "$", reasonLength},
		{"a huge count", arrayOf(`"long"`), wire(1_000_000), "$", reasonTruncated},
		{"the lowest count", arrayOf(`"long"`), wire(math.MinInt64, 0, 0), "$", reasonTruncated},
		{"endless nulls", arrayOf(`"null"`), wire(math.MaxInt64, 0), "$", reasonEmptyItems},
		{"nulls over several arrays", arrayOf(arrayOf(`"null"`)), wire(2, MaxEmptyItems, 0, 1, 0, 0), "$[1]", reasonEmptyItems},
		{"a uuid that is not UTF-8", logicalOn("string", "uuid"), wire("\xff"), "$", reasonUUID},
		{"a time past an int", logicalOn("int", "time-millis"), wire(math.MaxInt32 + 1), "$", reasonRange},
		{"a huge decimal", decimalOf(2, 0), wire(strings.Repeat("a", maxDecimalSize+1)), "$", reasonPrecision},
		{"an empty decimal", decimalOf(2, 0), wire(""), "$", reasonNoDigits},
		{"a record inside itself", record("R", `r "R"`), nil, "", reasonDepth},
		{"an odd key", mapOf(`"boolean"`), wire(1, "a\"\né", 1, 0), `$["a\"\n\u00e9"]`, reasonBoolean},
		{"a long key", mapOf(`"boolean"`), wire(1, strings.Repeat("k", 999), 1, 0), `$["` + strings.Repeat("k", 32) + `..."]`, reasonBoolean},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := compile(t, c.schema)
			wantError(t, p.Validate(c.payload), c.path, c.reason)
			_, err := p.ToJSON(nil, c.payload, noLimit)
			wantError(t, err, c.path, c.reason)
			_, err = redaction(t, p, p, nil).Avro(nil, c.payload, noLimit)
			wantError(t, err, "", c.reason)
		})
	}
}

func TestBadUTF8IsFoundAtEveryOffsetInEveryLength(t *testing.T) {
	p := compile(t, record("R", `s "string"`, `after "bytes"`))
	for _, after := range []string{"", strings.Repeat("\xff", 80)} {
		for size := range 80 {
			text := bytes.Repeat([]byte("a"), size)
			if err := p.Validate(wire(string(text), after)); err != nil {
				t.Fatal(err)
			}
			for i := range text {
				text[i] = 0x80
				wantError(t, p.Validate(wire(string(text), after)), "$.s", reasonUTF8)
				_, err := p.ToJSON(nil, wire(string(text), after), noLimit)
				wantError(t, err, "$.s", reasonUTF8)
				text[i] = 'a'
			}
		}
	}
}

func TestUnusualAvroDecodes(t *testing.T) {
	for _, c := range []struct {
		schema  string
		payload []byte
		want    string
	}{
		{arrayOf(`"int"`), wire(1, 1, -2, 2, 2, 3, 1, 4, 0), `[1,2,3,4]`},
		{mapOf(`"null"`), wire(-1, 2, "a", 1, "b", 0), `{"a":null,"b":null}`},
		{arrayOf(record("E")), wire(-2, 0, 0), `[{},{}]`},
		{`"int"`, []byte{0x82, 0}, `1`},
		{decimalOf(4, 2), wire("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xfb"), `-0.05`},
		{logicalOn("long", "timestamp-millis"), wire(-1), `"1969-12-31T23:59:59.999Z"`},
		{logicalOn("long", "timestamp-millis"), wire(math.MinInt64), `-9223372036854775808`},
		{logicalOn("int", "date"), wire(firstDay), `"0000-01-01"`},
		{logicalOn("int", "date"), wire(lastDay), `"9999-12-31"`},
		{logicalOn("int", "date"), wire(lastDay + 1), `2932897`},
		{logicalOn("string", "date"), wire("misplaced"), `"misplaced"`},
	} {
		p := compile(t, c.schema)
		if err := p.Validate(c.payload); err != nil {
			t.Errorf("%s: %v", c.want, err)
		}
		if got := toJSON(t, p, c.payload); got != c.want || toJSON(t, p, fromJSON(t, p, got)) != c.want {
			t.Errorf("got %s, want %s after a round trip", got, c.want)
		}
	}
}

func TestWhatBreaksOnlyItsLogicalTypeIsInvalidButIsStillRead(t *testing.T) {
	for _, c := range []struct {
		schema       string
		payload      []byte
		reason, want string
	}{
		{logicalOn("string", "uuid"), wire(someUUID[:35] + `"`), reasonUUID, `"` + someUUID[:35] + `\""`},
		{logicalOn("int", "time-millis"), wire(86_400_000), reasonRange, `86400000`},
		{logicalOn("long", "time-micros"), wire(-1), reasonRange, `-1`},
		{decimalOf(2, 0), wire("\x64"), reasonPrecision, `100`},
		{decimalOf(2, 1), wire("\xff\x9c"), reasonPrecision, `-10.0`},
	} {
		p := compile(t, c.schema)
		wantError(t, p.Validate(c.payload), "$", c.reason)
		redacted, err := redaction(t, p, p, nil).Avro(nil, c.payload, noLimit)
		if got := toJSON(t, p, c.payload); got != c.want || !bytes.Equal(redacted, c.payload) {
			t.Errorf("%s: got %s, and redacted %x, %v", c.schema, got, redacted, err)
		}
	}
}
