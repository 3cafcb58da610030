package avro

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
)

const reasonScale = "more digits after the point than the decimal's scale"

// A decimal is stored as a big-endian integer in two's complement. The arithmetic here is done in place on the stack,
// because math/big allocates.
const maxDecimalSize = MaxDecimalDigits*10/3/8 + 2

// makeDecimal turns bytes or a fixed into a decimal, unless the fixed is too small for one.
func (n *node) makeDecimal(precision, scale int) {
	if n.fixed && float64(precision) > math.Floor(math.Log10(2)*float64(8*n.size-1)) {
		return
	}
	n.label = fmt.Sprintf("decimal(%d, %d)", precision, scale)
	precision = min(precision, MaxDecimalDigits)
	bound := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil)
	high := append([]byte{0}, bound.Bytes()...)
	low := slices.Clone(high)
	negate(low)
	n.kind, n.precision, n.scale = kindDecimal, precision, scale
	n.tooLow, n.tooHigh = trimSign(low), trimSign(high)
}

// fitsPrecision reports whether a stored decimal, which has at least one byte, is within the precision.
func (n *node) fitsPrecision(b []byte) bool {
	b = trimSign(b)
	if isNegative(b) {
		return len(b) < len(n.tooLow) || len(b) == len(n.tooLow) && bytes.Compare(b, n.tooLow) > 0
	}
	return len(b) < len(n.tooHigh) || len(b) == len(n.tooHigh) && bytes.Compare(b, n.tooHigh) < 0
}

func isNegative(b []byte) bool { return b[0] >= 0x80 }

// signByte returns the byte that extends b to the left.
func signByte(b []byte) byte { return byte(int8(b[0]) >> 7) }

func trimSign(b []byte) []byte {
	for len(b) > 1 && b[0] == signByte(b[1:]) {
		b = b[1:]
	}
	return b
}

func negate(b []byte) {
	carry := uint(1)
	for i := len(b) - 1; i >= 0; i-- {
		carry += uint(^b[i])
		b[i], carry = byte(carry), carry>>8
	}
}

// appendDecimalText appends a valid stored decimal as a JSON number with scale digits after the point.
func appendDecimalText(dst, b []byte, scale int) []byte {
	b = trimSign(b)
	if isNegative(b) {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst = appendMagnitude(dst, b)
	if scale == 0 {
		return dst
	}
	if missing := scale + 1 - (len(dst) - start); missing > 0 {
		dst = slices.Insert(dst, start, zeros[:missing]...)
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

var zeros = bytes.Repeat([]byte{'0'}, MaxDecimalDigits+1)

// chunkDigits is how many digits are worked on at once: a byte times such a chunk fits 64 bits.
const (
	chunkDigits = 16
	chunkBase   = 1e16
)

// appendMagnitude appends the digits of a stored decimal.
func appendMagnitude(dst, b []byte) []byte {
	if len(b) < 8 {
		v := int64(int8(b[0]))
		for _, c := range b[1:] {
			v = v<<8 | int64(c)
		}
		return strconv.AppendInt(dst, max(v, -v), 10)
	}
	var buffer [maxDecimalSize]byte
	rest := buffer[:copy(buffer[:], b)]
	if isNegative(rest) {
		negate(rest)
	}
	start := len(dst)
	for len(rest) > 0 {
		var chunk uint64
		for i, c := range rest {
			chunk = chunk<<8 | uint64(c)
			rest[i], chunk = byte(chunk/chunkBase), chunk%chunkBase
		}
		for len(rest) > 0 && rest[0] == 0 {
			rest = rest[1:]
		}
		for i := 0; i < chunkDigits && (chunk > 0 || len(rest) > 0); i++ {
			dst, chunk = append(dst, '0'+byte(chunk%10)), chunk/10
		}
	}
	slices.Reverse(dst[start:])
	return dst
}

// appendDecimal appends x encoded as the decimal type n, or returns the reason why it cannot be stored exactly.
func appendDecimal(dst []byte, n *node, x number) (out []byte, reason string) {
	padding := x.exponent + n.scale
	switch {
	case len(x.digits) == 0:
		padding = 0
	case padding < 0:
		return dst, reasonScale
	case len(x.digits)+padding > n.precision:
		return dst, reasonPrecision
	}
	var buffer [maxDecimalSize]byte
	b := buffer[:(len(x.digits)+padding)*10/3/8+2]
	shiftIn(b, x.digits)
	shiftIn(b, zeros[:padding])
	if x.negative {
		negate(b)
	}
	b = trimSign(b)
	if !n.fixed {
		return n.appendBytes(dst, b), ""
	}
	for range n.size - len(b) {
		dst = append(dst, signByte(b))
	}
	return append(dst, b...), ""
}

// shiftIn puts decimal digits at the end of the big-endian integer b.
func shiftIn(b, digits []byte) {
	for len(digits) > 0 {
		count := min(len(digits), chunkDigits)
		carry, factor := digitsValue(digits[:count]), uint64(powersOfTen[count])
		for i := len(b) - 1; i >= 0; i-- {
			carry += uint64(b[i]) * factor
			b[i], carry = byte(carry), carry>>8
		}
		digits = digits[count:]
	}
}
