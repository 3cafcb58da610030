package avro

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unsafe"
)

const reasonFraction = "not a whole number"

var powersOfTen = [...]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// A number is the exact value of a JSON number: digits × 10^exponent.
type number struct {
	negative bool
	digits   []byte // With no zero at either end, so zero has none.
	exponent int
}

// hugeExponent replaces every larger exponent. No text can have enough zeros to cancel it.
const hugeExponent = 1 << 40

// parseNumber reads a valid JSON number. The result's digits are stored in buffer.
func parseNumber(text, buffer []byte) number {
	x := number{negative: text[0] == '-', digits: buffer[:0]}
	inFraction := false
	for i, c := range text {
		if c == 'e' || c == 'E' {
			x.exponent += parseExponent(text[i+1:])
			break
		}
		if inFraction {
			x.exponent--
		}
		if isDigit(c) && (c != '0' || len(x.digits) > 0) {
			x.digits = append(x.digits, c)
		}
		inFraction = inFraction || c == '.'
	}
	for len(x.digits) > 0 && x.digits[len(x.digits)-1] == '0' {
		x.digits = x.digits[:len(x.digits)-1]
		x.exponent++
	}
	if len(x.digits) == 0 {
		x.exponent = 0
	}
	return x
}

// numberBuffer returns buffer with room for the digits of text, and for printing a float beside them.
func numberBuffer(buffer *[]byte, text []byte) []byte {
	*buffer = slices.Grow((*buffer)[:0], 2*len(text)+32)
	return *buffer
}

// parseLong returns the value of a valid JSON number, or the reason why it is not a long.
func parseLong(text []byte, plain bool, buffer *[]byte) (v int64, reason string) {
	const alwaysFits = 18
	switch {
	case !plain || len(text) > alwaysFits:
		return parseNumber(text, numberBuffer(buffer, text)).long()
	case text[0] == '-':
		return -int64(digitsValue(text[1:])), ""
	}
	return int64(digitsValue(text)), ""
}

func parseExponent(text []byte) int {
	e := 0
	for _, c := range text {
		if isDigit(c) {
			e = min(e*10+int(c-'0'), hugeExponent)
		}
	}
	if text[0] == '-' {
		return -e
	}
	return e
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// digitsValue returns the value of at most 19 digits.
func digitsValue(digits []byte) uint64 {
	var v uint64
	for _, c := range digits {
		v = v*10 + uint64(c-'0')
	}
	return v
}

// long returns x, or the reason why it is not a long.
func (x number) long() (v int64, reason string) {
	const maxDigits = 19
	switch {
	case x.exponent < 0:
		return 0, reasonFraction
	case len(x.digits)+x.exponent > maxDigits:
		return 0, reasonRange
	}
	switch u := digitsValue(x.digits) * uint64(powersOfTen[x.exponent]); {
	case x.negative && u <= -math.MinInt64:
		return int64(-u), ""
	case u <= math.MaxInt64:
		return int64(u), ""
	}
	return 0, reasonRange
}

// float returns the float of the given size that is nearest to x. It fails only on overflow.
func (x number) float(bits int) (f float64, reason string) {
	f, certain := x.quickFloat(bits)
	if !certain {
		f, reason = x.slowFloat(bits)
	}
	if x.negative {
		f = -f
	}
	return f, reason
}

func (x number) slowFloat(bits int) (f float64, reason string) {
	const maxDigits = 768 // In the exact value of any number half way between two doubles.
	// ParseFloat allocates its error for an overflow, and a union may often try a float for a double's value.
	if bits == 32 && len(x.digits)+x.exponent > 39 {
		return 0, reasonRange
	}
	kept := min(len(x.digits), maxDigits)
	text := append(x.scratch(), x.digits[:kept]...)
	if kept < len(x.digits) {
		text = append(text, '1') // The dropped digits are not all zeros, which is all that rounding needs to know.
	}
	exponent := x.exponent + len(x.digits) - len(text)
	text = strconv.AppendInt(append(text, 'e'), int64(exponent), 10)
	f, err := strconv.ParseFloat(unsafe.String(&text[0], len(text)), bits)
	if err != nil {
		return 0, reasonRange
	}
	return f, ""
}

// quickFloat converts a magnitude whose digits and power of ten are both exact as floats, so that one operation
// rounds correctly.
func (x number) quickFloat(bits int) (f float64, ok bool) {
	maxDigits, maxExponent := 15, 18
	if bits == 32 {
		maxDigits, maxExponent = 6, 10
	}
	e := max(x.exponent, -x.exponent)
	if len(x.digits) > maxDigits || e > maxExponent {
		return 0, false
	}
	m, p := float64(digitsValue(x.digits)), float64(powersOfTen[e])
	switch {
	case bits == 32 && x.exponent < 0:
		return float64(float32(m) / float32(p)), true
	case bits == 32:
		return float64(float32(m) * float32(p)), true
	case x.exponent < 0:
		return m / p, true
	}
	return m * p, true
}

// scratch returns the spare capacity after the digits.
func (x number) scratch() []byte { return x.digits[len(x.digits):] }

func (x number) isShortestFormOf(f float64, bits int) bool {
	text := strconv.AppendFloat(x.scratch(), f, 'e', -1, bits)
	printed := parseNumber(text, text)
	return printed.exponent == x.exponent && bytes.Equal(printed.digits, x.digits)
}

// JSON has no numbers for these, so they are strings.
const (
	textNaN              = "NaN"
	textInfinity         = "Infinity"
	textNegativeInfinity = "-Infinity"
)

func parseNonFinite(text []byte) (f float64, ok bool) {
	switch string(text) {
	case textNaN:
		return math.Float64frombits(0x7ff8 << 48), true // Java's NaN; math.NaN has a further bit set.
	case textInfinity:
		return math.Inf(1), true
	case textNegativeInfinity:
		return math.Inf(-1), true
	}
	return 0, false
}

// appendFloatText appends the shortest JSON that reads back as f. It always has a decimal point or an exponent, so that a union
// can distinguish it from a long.
func appendFloatText(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"`+textNaN+`"`...)
	case math.IsInf(f, 1):
		return append(dst, `"`+textInfinity+`"`...)
	case math.IsInf(f, -1):
		return append(dst, `"`+textNegativeInfinity+`"`...)
	case size != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, bits)
	if f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}
