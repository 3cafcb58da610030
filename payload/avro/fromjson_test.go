package avro

import (
	"strings"
	"testing"
)

var (
	millis      = logicalOn("long", "timestamp-millis")
	nanos       = logicalOn("long", "timestamp-nanos")
	localMillis = logicalOn("long", "local-timestamp-millis")
	date        = logicalOn("int", "date")
	timeMillis  = logicalOn("int", "time-millis")
)

func TestJSONIsAcceptedAsPeopleWriteIt(t *testing.T) {
	for _, c := range []struct{ schema, text, want string }{
		{`"int"`, "\ufeff 1\r\n", `1`},
		{`"int"`, `1.0`, `1`},
		{`"int"`, `-0`, `0`},
		{`"int"`, `0e999999999999999999999`, `0`},
		{`"long"`, `12.5e3`, `12500`},
		{`"long"`, `9007199254740993`, `9007199254740993`},
		{`"long"`, `-9223372036854775808`, `-9223372036854775808`},
		{`"double"`, `5`, `5.0`},
		{`"double"`, `-0`, `-0.0`},
		{`"double"`, `0.1`, `0.1`},
		{`"double"`, `0.10000000000000001`, `0.1`},
		{`"double"`, `9007199254740992`, `9007199254740992.0`},
		{`"double"`, `1152921504606846976`, `1.152921504606847e+18`},
		{`"double"`, `4.9e-324`, `5e-324`},
		{`"double"`, `0.` + strings.Repeat("0", 200_000) + `15e200001`, `1.5`},
		{`"double"`, `"-Infinity"`, `"-Infinity"`},
		{`"float"`, `0.1`, `0.1`},
		{`"float"`, `0.10000000149011612`, `0.1`},
		{`"float"`, `51.5073219`, `51.50732`},
		{`"float"`, `16777217`, `16777216.0`},
		{`"double"`, `9007199254740993`, `9007199254740992.0`},
		{`"double"`, `9007199254740993.` + strings.Repeat("0", 800) + `1`, `9007199254740994.0`},
		{`"double"`, `-1e-400`, `-0.0`},
		{`"float"`, `"NaN"`, `"NaN"`},
		{`"string"`, `"\ud83d\ude00\/\u0000\t"`, `"😀/\u0000\t"`},
		{`"bytes"`, `"\u00ff\u0000a"`, `"ÿ\u0000a"`},
		{suit, `"\u0053PADES"`, `"SPADES"`},
		{decimalOf(5, 2), `"1.5"`, `1.50`},
		{decimalOf(5, 2), `-999.99000`, `-999.99`},
		{decimalOf(5, 2), `1e2`, `100.00`},
		{decimalOf(2, 2), `-0`, `0.00`},
		{decimalOf(MaxDecimalDigits, 0), "-" + strings.Repeat("9", MaxDecimalDigits), "-" + strings.Repeat("9", MaxDecimalDigits)},
		{fixedUUID, `"` + strings.ToUpper(someUUID) + `"`, `"` + someUUID + `"`},
		{date, `19782`, `"2024-02-29"`},
		{timeMillis, `"13:45:30"`, `"13:45:30.000"`},
		{millis, `1709214330250`, `"2024-02-29T13:45:30.250Z"`},
		{millis, `"2024-02-29t13:45:30.250000000000z"`, `"2024-02-29T13:45:30.250Z"`},
		{millis, `"2024-02-29T08:15:30.25-05:30"`, `"2024-02-29T13:45:30.250Z"`},
		{millis, `"2024-02-29 22:45:30 +0900"`, `"2024-02-29T13:45:30.000Z"`},
		{localMillis, `"2024-02-29 13:45:30"`, `"2024-02-29T13:45:30.000"`},
		{nanos, `"1677-09-21T00:12:43.145224192Z"`, `"1677-09-21T00:12:43.145224192Z"`},
		{record("R", `a "int"`, `b "int"`, `c "int"`), `{"c":3,"\u0061":1,"b":2}`, `{"a":1,"b":2,"c":3}`},
		{record("R", `a ["string","null"]`), `{}`, `{"a":null}`},
	} {
		p := compile(t, c.schema)
		if got := toJSON(t, p, fromJSON(t, p, c.text)); got != c.want {
			t.Errorf("%.80s as %s: got %s, want %s", c.text, c.schema, got, c.want)
		}
	}
}

func TestDefaultsFillFieldsThatAreLeftOut(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{`"boolean"`, `true`, `true`},
		{`"long"`, `9007199254740993`, `9007199254740993`},
		{`"float"`, `3.141592653589793`, `3.1415927`},
		{`["double","long"]`, `1`, `1.0`},
		{`"double"`, `"1.5"`, `1.5`},
		{unionOf(`"string"`, mapOf(`"string"`)), `{"string":"a"}`, `{"string":"a"}`},
		{mapOf(`"int"`), `{"default":1}`, `{"default":1}`},
		{`["double","null"]`, `0.5`, `0.5`},
		{`["null","int","long"]`, `4294967296`, `4294967296`},
		{unionOf(suit, `"string"`), `"other"`, `"other"`},
		{pair, `"\u00ffa"`, `"ÿa"`},
		{date, `1`, `"1970-01-02"`},
		{decimalOf(4, 2), `"\u0001"`, `0.01`},
		{logicalOn("string", "uuid"), `"` + someUUID + `"`, `"` + someUUID + `"`},
		{arrayOf(suit), `["SPADES"]`, `["SPADES"]`},
		{mapOf(`"bytes"`), `{"b":"1","a":"2"}`, `{"b":"1","a":"2"}`},
		{record("In", `x "int"`, `y "int","default":2`), `{"x":1}`, `{"x":1,"y":2}`},
	} {
		p := compile(t, record("R", "f "+c.schema+`,"default":`+c.value))
		if got := toJSON(t, p, fromJSON(t, p, `{}`)); got != `{"f":`+c.want+`}` {
			t.Errorf("%s: got %s, want %s", c.schema, got, c.want)
		}
	}
}

func TestJSONThatDoesNotFitIsRejectedWithItsPath(t *testing.T) {
	ab := record("R", `a "int"`, `b "int"`)
	cards := record("R", `cards `+arrayOf(unionOf(`"null"`, record("Card", `number "string"`))))
	for _, c := range []struct{ schema, text, path, reason string }{
		{cards, `{"cards":[null,null,{"number":4}]}`, "$.cards[2].number", "expected string"},
		{cards, `{"cards":[7]}`, "$.cards[0]", "fits no branch of union [null, record Card]"},
		{`["null","string"]`, `{"int":1}`, "$", "fits no branch of union [null, string]"},
		{`["null","string"]`, `{"string":1}`, "$", "expected string"},
		{unionOf(`"string"`, mapOf(`"string"`)), `{"string":"a"}`, "$", reasonAmbiguous},
		{unionOf(`"int"`, record("R", `int "int"`)), `{"int":1}`, "$", reasonAmbiguous},
		{unionOf(`"null"`, decimalOf(4, 2)), `{"bytes":"1"}`, "$", reasonWrappedDecimal},
		{ab, `{"a":1}`, "$.b", reasonMissing},
		{ab, `{"a":1,"b":null}`, "$.b", "expected int"},
		{ab, `{"a":1,"b":2,"c d":3}`, `$["c d"]`, reasonUnknown},
		{ab, `{"a":1,"b":2,"a":1}`, "$.a", reasonDuplicate},
		{ab, `{"b":1,"\u0062":2,"a":1}`, "$.b", reasonDuplicate},
		{mapOf(`"int"`), `{"k":1,"j":2,"\u006b":3}`, `$["\\u006b"]`, reasonDuplicate},
		{record("R", `id `+logicalOn("string", "uuid")+`,"default":""`), `{}`, "$.id", reasonBadDefault},
		{record("R", `s "string","default":null`), `{}`, "$.s", reasonBadDefault},
		{`"int"`, `"1"`, "$", "expected int"},
		{`"int"`, `1.5`, "$", reasonFraction},
		{`"int"`, `2147483648`, "$", reasonRange},
		{`"long"`, `9223372036854775808`, "$", reasonRange},
		{`"long"`, `-9223372036854775809`, "$", reasonRange},
		{`"long"`, `18446744073709551617`, "$", reasonRange},
		{`"long"`, `1e18446744073709551617`, "$", reasonRange},
		{`"double"`, `1e400`, "$", reasonRange},
		{`"double"`, `"1.5"`, "$", "expected double"},
		{`"float"`, `1e39`, "$", reasonRange},
		{decimalOf(5, 2), `1.005`, "$", reasonScale},
		{decimalOf(5, 2), `1000`, "$", reasonPrecision},
		{decimalOf(5, 2), `1e999999999999`, "$", reasonPrecision},
		{decimalOf(5, 2), `"1,5"`, "$", reasonDecimal},
		{decimalOf(5, 2), `""`, "$", reasonDecimal},
		{`"bytes"`, `"€"`, "$", reasonCodePoint},
		{pair, `"abc"`, "$", reasonFixedSize},
		{suit, `"CLUBS"`, "$", reasonSymbol},
		{fixedUUID, `"123"`, "$", reasonUUID},
		{date, `"2023-02-29"`, "$", reasonDate},
		{date, `"2023-00-10"`, "$", reasonDate},
		{timeMillis, `"24:00:00"`, "$", reasonTime},
		{timeMillis, `-1`, "$", reasonRange},
		{millis, `1709214330.25`, "$", reasonFraction},
		{millis, `"2024-02-29T13:45:30"`, "$", reasonTimestamp},
		{millis, `"2016-12-31T23:59:60Z"`, "$", reasonTimestamp},
		{millis, `"2024-02-29T13:45:30.2501Z"`, "$", reasonTooFine},
		{localMillis, `"2024-02-29T13:45:30Z"`, "$", reasonLocalTimestamp},
		{nanos, `"1677-09-21T00:12:43.145224191Z"`, "$", reasonRange},
		{nanos, `"2262-04-11T23:47:16.854775808Z"`, "$", reasonRange},
		{`"string"`, `"\ud83d"`, "$", reasonEscape},
		{`"string"`, `"\ude00\ud83d"`, "$", reasonEscape},
		{`"string"`, "\"\xff\"", "$", reasonUTF8},
		{`"string"`, "\"\n\"", "$", reasonControl},
		{`"int"`, ``, "$", reasonUnfinished},
		{`"string"`, `"open`, "$", reasonUnfinished},
		{`"string"`, `"\u12g4"`, "$", reasonEscape},
		{`"boolean"`, `tru`, "$", reasonSyntax},
		{ab, `{"a" 1}`, "$", reasonSyntax},
		{timeMillis, `"13:45:30."`, "$", reasonTime},
		{unionOf(ab, mapOf(`"int"`)), `{"a":1,"a":1}`, "$.a", reasonDuplicate},
		{`"int"`, `01`, "$", reasonAfterJSON},
		{`"double"`, `NaN`, "$", reasonSyntax},
		{arrayOf(`"int"`), `[1,]`, "$[1]", reasonSyntax},
	} {
		t.Run(c.text, func(t *testing.T) {
			out, err := compile(t, c.schema).FromJSON([]byte("kept"), []byte(c.text), nil, noLimit)
			wantError(t, err, c.path, c.reason)
			if string(out) != "kept" {
				t.Errorf("the output is %q", out)
			}
		})
	}
}

func TestUnknownFieldsAreDroppedAndCountedAtAnyDepth(t *testing.T) {
	p := compile(t, record("R", `list `+arrayOf(record("In", `a "int"`))))
	dropped := 0
	payload, err := p.FromJSON(nil, []byte(`{"x":{"y":1,"z":2},"list":[{"a":1,"b":2},{"c":[],"d":0,"a":2}]}`), func([]byte) { dropped++ }, noLimit)
	if err != nil || dropped != 4 {
		t.Fatalf("dropped %d: %v", dropped, err)
	}
	wantSameJSON(t, toJSON(t, p, payload), `{"list":[{"a":1},{"a":2}]}`)

	_, err = p.FromJSON(nil, []byte(`{"x":1,"list":[],"x":2}`), func([]byte) {}, noLimit)
	wantError(t, err, `$["x"]`, reasonDuplicate)
}

func TestAUnionTakesTheFirstBranchThatLosesLeast(t *testing.T) {
	a, ab := record("A", `a "int"`), record("AB", `a "int"`, `b "int"`)
	made, gone := record("x.Made", `id "string","default":""`), record("x.Gone", `why "string","default":""`)
	abDefault := record("ABDefault", `a "int"`, `b "int","default":0`)
	for _, c := range []struct {
		union, text     string
		branch, dropped int
	}{
		{`["int","long"]`, `1`, 0, 0},
		{`["int","long"]`, `4294967296`, 1, 0},
		{`["long","double"]`, `5.0`, 1, 0},
		{`["double","long"]`, `5`, 1, 0},
		{`["double","float"]`, `5`, 0, 0},
		{`["float","double"]`, `0.5`, 0, 0},
		{`["float","double"]`, `0.1`, 1, 0},
		{`["float","double"]`, `0.10000000149011612`, 1, 0},
		{unionOf(`"double"`, decimalOf(20, 17)), `0.10000000000000001`, 1, 0},
		{`["double","string"]`, `"NaN"`, 1, 0},
		{unionOf(`"double"`, decimalOf(30, 1)), `9007199254740993.5`, 1, 0},
		{unionOf(suit, `"string"`), `"SPADES"`, 0, 0},
		{unionOf(suit, `"string"`), `"CLUBS"`, 1, 0},
		{unionOf(date, `"long"`), `3`, 1, 0},
		{unionOf(ab, a), `{"a":1}`, 1, 0},
		{unionOf(a, ab), `{"a":1,"b":2}`, 1, 0},
		{unionOf(a, ab), `{"a":1,"b":2,"c":3}`, 1, 1},
		{unionOf(a, ab), `{"a":1,"b":"two"}`, 0, 1},
		{unionOf(abDefault, a), `{"a":1}`, 1, 0},
		{unionOf(a, mapOf(`"int"`)), `{"a":1,"z":2}`, 1, 0},
		{`["bytes","null","string"]`, `"café"`, 2, 0},
		{unionOf(pair, suit, `"string"`), `"ab"`, 2, 0},
		{unionOf(record("Raw", `a "bytes"`), record("Text", `a "string"`)), `{"a":"é"}`, 1, 0},
		{`["bytes","string"]`, `{"bytes":"café"}`, 0, 0},
		{`["int","long"]`, `{"long":1}`, 1, 0},
		{unionOf(`"null"`, date), `{"int":3}`, 1, 0},
		{unionOf(made, gone), `{"x.Gone":{"why":"fraud"}}`, 1, 0},
		{unionOf(made, gone), `{"Gone":{"why":"fraud","when":1}}`, 1, 1},
		{unionOf(`"string"`, mapOf(`"int"`)), `{"string":1}`, 1, 0},
		{unionOf(`"string"`, mapOf(`"string"`)), `{"map":{"string":"a"}}`, 1, 0},
	} {
		p := compile(t, c.union)
		dropped := 0
		payload, err := p.FromJSON(nil, []byte(c.text), func([]byte) { dropped++ }, noLimit)
		if err != nil || int(payload[0]/2) != c.branch || dropped != c.dropped || p.Validate(payload) != nil {
			t.Errorf("%s as %s: got %x with %d dropped, %v", c.text, c.union, payload, dropped, err)
		}
	}
}

func TestAWrapperThatDoesNotFitIsNotDroppedAsAnUnknownField(t *testing.T) {
	p := compile(t, unionOf(record("Made", `id "string","default":""`), record("Gone", `why "string"`)))
	_, err := p.FromJSON(nil, []byte(`{"Gone":{"why":7}}`), func([]byte) {}, noLimit)
	wantError(t, err, "$.why", "expected string")
}
