package avro

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Constants for examining eight bytes at once.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// skipOrdinary returns the position of the next quote, backslash, control character or byte beyond ASCII, or the end.
func skipOrdinary(text []byte, pos int) int {
	for ; pos+8 <= len(text); pos += 8 {
		if found := specialBytes(binary.LittleEndian.Uint64(text[pos:])); found != 0 {
			return pos + bits.TrailingZeros64(found)/8
		}
	}
	for pos < len(text) && ordinary[text[pos]] {
		pos++
	}
	return pos
}

// specialBytes sets the high bit of the first byte of w that is not ordinary, and of none before it.
func specialBytes(w uint64) uint64 {
	return (w | (w - ' '*lowBits) | ((w ^ '"'*lowBits) - lowBits) | ((w ^ '\\'*lowBits) - lowBits)) & highBits
}

var ordinary = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// skipNonASCII returns the position after a run of bytes beyond ASCII, or failed if they are not UTF-8.
func skipNonASCII(text []byte, start int) int {
	pos := start
	for pos < len(text) && text[pos] >= utf8.RuneSelf {
		pos++
	}
	if !utf8.Valid(text[start:pos]) {
		return failed
	}
	return pos
}

// The letters that may follow a backslash, and what each stands for.
const (
	escapeLetters = `"\/bfnrt`
	escapeValues  = "\"\\/\b\f\n\r\t"
)

// decodeEscape reads the escape that begins text. The size is 0 if it is invalid or half a surrogate pair.
func decodeEscape(text []byte) (r rune, size int) {
	if i := strings.IndexByte(escapeLetters, at(text, 1)); i >= 0 {
		return rune(escapeValues[i]), 2
	}
	r, ok := decodeCodeUnit(text)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	low, ok := decodeCodeUnit(text[6:])
	r = utf16.DecodeRune(r, low)
	if !ok || r == utf8.RuneError {
		return 0, 0
	}
	return r, 12
}

func decodeCodeUnit(text []byte) (r rune, ok bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	for _, c := range text[2:6] {
		if hexValues[c] == notHex {
			return 0, false
		}
		r = r<<4 | rune(hexValues[c])
	}
	return r, true
}

// appendUnescaped appends the value of a valid JSON string, given without its quotes.
func appendUnescaped(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...)
		}
		r, size := decodeEscape(text[i:])
		dst, text = utf8.AppendRune(append(dst, text[:i]...), r), text[i+size:]
	}
}

// appendString appends UTF-8 text as a JSON string.
func appendString(dst, text []byte) []byte {
	dst, _ = appendCheckedString(dst, text)
	return dst
}

// appendCheckedString appends text as a JSON string, and reports whether it is UTF-8.
func appendCheckedString(dst, text []byte) ([]byte, bool) {
	dst = append(dst, '"')
	copied := 0
	for pos := skipOrdinary(text, 0); pos < len(text); pos = skipOrdinary(text, pos) {
		if c := text[pos]; c < utf8.RuneSelf {
			dst = appendEscape(append(dst, text[copied:pos]...), c)
			pos++
			copied = pos
		} else {
			pos = skipNonASCII(text, pos)
			if pos < 0 {
				return dst, false
			}
		}
	}
	return append(append(dst, text[copied:]...), '"'), true
}

func appendEscape(dst []byte, c byte) []byte {
	if i := strings.IndexByte(escapeValues, c); i >= 0 {
		return append(dst, '\\', escapeLetters[i])
	}
	return append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
}

// appendBytesText appends a JSON string with one code point for each byte, as Avro's own JSON encoding has it.
func appendBytesText(dst, b []byte) []byte {
	dst = append(dst, '"')
	for _, c := range b {
		switch {
		case ordinary[c]:
			dst = append(dst, c)
		case c < utf8.RuneSelf:
			dst = appendEscape(dst, c)
		default:
			dst = append(dst, 0xc0|c>>6, 0x80|c&0x3f)
		}
	}
	return append(dst, '"')
}

// appendCodePoints appends a byte for each code point of UTF-8 text, and reports whether each fits one.
func appendCodePoints(dst, text []byte) ([]byte, bool) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c > 0xc3 {
			return dst, false
		}
		if c >= utf8.RuneSelf {
			i++
			c = c<<6 | text[i]&0x3f
		}
		dst = append(dst, c)
	}
	return dst, true
}
