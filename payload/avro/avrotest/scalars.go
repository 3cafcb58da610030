package avrotest

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// bytesJSONKinds includes arrays, because fastavro takes bytes for an array of numbers.
const bytesJSONKinds = "sa"

func (g *generator) scalar() Type {
	return pick(g, []func() Type{
		func() Type { return primitive("null", "0", func() Value { return Value{nil, "null"} }) },
		func() Type { return primitive("boolean", "b", func() Value { return printed(g.IntN(2) == 1) }) },
		func() Type { return primitive("int", "n", func() Value { return printed(int32(g.long())) }) },
		func() Type { return primitive("long", "n", func() Value { return printed(g.long()) }) },
		func() Type { return primitive("float", "ns", func() Value { return g.float(32) }) },
		func() Type { return primitive("double", "ns", func() Value { return g.float(64) }) },
		func() Type { return primitive("bytes", bytesJSONKinds, func() Value { return g.bytes(g.IntN(20)) }) },
		g.string, g.string, g.enum, g.fixed, g.decimal, g.uuid, g.date, g.timeOfDay, g.timestamp,
	})()
}

func primitive(name, jsonKinds string, value func() Value) Type {
	return Type{quote(name), name, jsonKinds, func(int) Value { return value() }}
}

// logical returns a primitive with a logical type, which may be followed by further attributes.
func logical(on, attributes, jsonKinds string, value func() Value) Type {
	t := primitive(on, jsonKinds, value)
	t.Schema = fmt.Sprintf(`{"type":%q,"logicalType":%s}`, on, attributes)
	return t
}

// asFixed moves a logical type from its primitive to a fixed.
func (g *generator) asFixed(size int, attributes, jsonKinds string, value func() Value) Type {
	t := primitive(g.newName(), jsonKinds, value)
	t.Schema = fmt.Sprintf(`{"type":"fixed","name":%q,"size":%d,"logicalType":%s}`, t.tag, size, attributes)
	return g.define(t)
}

func printed(v any) Value { return Value{v, fmt.Sprint(v)} }

func (g *generator) long() int64 {
	if g.IntN(8) == 0 {
		return pick(g, []int64{0, -1, math.MaxInt32, math.MinInt32, 1<<53 + 1, math.MaxInt64, math.MinInt64})
	}
	return int64(g.Uint64()) >> g.IntN(64)
}

func (g *generator) float(bits int) Value {
	var f float64
	switch choice := g.IntN(4); {
	case choice == 0:
		f = pick(g, []float64{0, math.Copysign(0, -1), 0.1, 1e23, 5e-324, math.MaxFloat32, math.NaN(), math.Inf(1), math.Inf(-1)})
	case choice == 1:
		f = float64(g.long()) / math.Pow10(g.IntN(20))
	case bits == 32:
		f = float64(math.Float32frombits(uint32(g.Uint64())))
	default:
		f = math.Float64frombits(g.Uint64())
	}
	v := Value{Native: f}
	if bits == 32 {
		v.Native, f = float32(f), float64(float32(f))
	}
	names := strings.NewReplacer("NaN", `"NaN"`, "+Inf", `"Infinity"`, "-Inf", `"-Infinity"`)
	v.JSON = names.Replace(strconv.FormatFloat(f, 'e', -1, bits))
	return v
}

func (g *generator) text() string {
	pieces := []string{"a", "several plain words", `"`, `\`, "/", "\n", "\x00", "\x1f", "\x7f", "<", "é", "日本", "\u2028", "\ufffd", "😀"}
	var text strings.Builder
	for range g.IntN(8) {
		text.WriteString(pick(g, pieces))
	}
	return text.String()
}

func (g *generator) string() Type {
	return primitive("string", "s", func() Value {
		s := g.text()
		return Value{s, quote(s)}
	})
}

func (g *generator) bytes(size int) Value {
	b, codePoints := make([]byte, size), make([]rune, size)
	for i := range b {
		b[i] = byte(g.IntN(256))
		codePoints[i] = rune(b[i])
	}
	return Value{b, quote(string(codePoints))}
}

func (g *generator) enum() Type {
	count := 1 + g.IntN(80)
	t := primitive(g.newName(), "s", func() Value {
		symbol := fmt.Sprint("S", g.IntN(count))
		return Value{symbol, quote(symbol)}
	})
	symbols := list(count, func(i int) string { return fmt.Sprintf(`"S%d"`, i) })
	t.Schema = fmt.Sprintf(`{"type":"enum","name":%q,"symbols":[%s]}`, t.tag, symbols)
	return g.define(t)
}

func (g *generator) fixed() Type {
	size := g.IntN(6)
	return g.asFixed(size, `"unknown"`, bytesJSONKinds, func() Value { return g.bytes(size) })
}

func (g *generator) decimal() Type {
	precision := 1 + g.IntN(60)
	scale := g.IntN(precision + 1)
	value := func() Value {
		digits := bytes.Repeat([]byte("9"), max(1, precision-g.IntN(2)*g.IntN(precision)))
		if g.IntN(5) > 0 {
			for i := range digits {
				digits[i] -= byte(g.IntN(10))
			}
		}
		r, _ := new(big.Rat).SetString(fmt.Sprintf("%s%se-%d", pick(g, []string{"", "-"}), digits, scale))
		return Value{r, r.FloatString(scale)}
	}
	attributes := fmt.Sprintf(`"decimal","precision":%d,"scale":%d`, precision, scale)
	if g.IntN(2) == 0 {
		return logical("bytes", attributes, "ns", value)
	}
	return g.asFixed(precision/2+1, attributes, "ns", value)
}

func (g *generator) uuid() Type {
	value := func() Value {
		hex := fmt.Sprintf("%016x%016x", g.Uint64(), g.Uint64())
		text := strings.Join([]string{hex[:8], hex[8:12], hex[12:16], hex[16:20], hex[20:]}, "-")
		return Value{text, quote(text)}
	}
	if g.IntN(2) == 0 {
		return logical("string", `"uuid"`, "s", value)
	}
	return g.asFixed(16, `"uuid"`, bytesJSONKinds, value)
}

// instant draws a time from the years 1 to 9999 or, for nanoseconds, from those that a long can hold.
func (g *generator) instant(unit time.Duration) time.Time {
	if unit == time.Nanosecond {
		return time.Unix(0, g.long()).UTC()
	}
	const first, last = -62135596800, 253402300799
	return time.Unix(first+int64(g.Uint64()%(last-first+1)), int64(g.IntN(1e9))).UTC().Truncate(unit)
}

func (g *generator) date() Type {
	return logical("int", `"date"`, "ns", func() Value {
		t := g.instant(24 * time.Hour)
		return Value{t, t.Format(`"2006-01-02"`)}
	})
}

type resolution struct {
	name     string
	unit     time.Duration
	fraction string
}

var resolutions = []resolution{
	{"millis", time.Millisecond, ".000"}, {"micros", time.Microsecond, ".000000"}, {"nanos", time.Nanosecond, ".000000000"},
}

func (g *generator) timeOfDay() Type {
	i := g.IntN(2)
	r := resolutions[i]
	return logical([]string{"int", "long"}[i], quote("time-"+r.name), "ns", func() Value {
		t := g.instant(r.unit)
		return Value{t.Sub(t.Truncate(24 * time.Hour)), quote(t.Format(time.TimeOnly + r.fraction))}
	})
}

func (g *generator) timestamp() Type {
	r := pick(g, resolutions)
	name, zone := "timestamp-", "Z"
	if g.IntN(3) == 0 {
		name, zone = "local-timestamp-", ""
	}
	return logical("long", quote(name+r.name), "ns", func() Value {
		t := g.instant(r.unit)
		return Value{t, quote(t.Format("2006-01-02T15:04:05"+r.fraction) + zone)}
	})
}
