package avro

import (
	"bytes"
	"math"
	"unicode/utf8"
)

const (
	reasonSyntax     = "not valid JSON"
	reasonUnfinished = "the JSON ends too soon"
	reasonAfterJSON  = "text follows the JSON value"
	reasonEscape     = "a string has an invalid escape or a lone surrogate"
	reasonControl    = "a string has an unescaped control character"
	reasonValues     = "too many JSON values"
)

type tokenKind uint8

const (
	tokenNull tokenKind = iota
	tokenBoolean
	tokenNumber
	tokenString
	tokenArray
	tokenObject
	tokenKinds
)

// A token is one JSON value or key. An array's items follow it, as do an object's keys and values in turn.
type token struct {
	start, end uint32 // Its text, with any quotes or brackets.
	next       uint32 // The token after everything inside this one.
	kind       tokenKind
	plain      bool // A string with no escape, or a number with neither point nor exponent.
}

// A document is a validated JSON text with an index of tokens, so that skipping any value takes constant time. That keeps the
// cost linear when fields are out of order. Parsing methods take a position, and return the next one or failed.
type document struct {
	text   []byte
	tokens []token
	failure
}

// parse reads one JSON value. It follows RFC 8259 strictly, except that it allows a byte-order mark.
func (d *document) parse(text []byte, maxDepth int) bool {
	d.text = bytes.TrimPrefix(text, []byte("\ufeff"))
	d.tokens = d.tokens[:0]
	if len(text) > math.MaxInt32 {
		d.fail(reasonTooLarge)
		return false
	}
	pos := d.parseValue(skipSpace(d.text, 0), maxDepth)
	if pos >= 0 && skipSpace(d.text, pos) != len(d.text) {
		pos = d.fail(reasonAfterJSON)
	}
	return pos >= 0
}

// release drops what a pooled document must not keep: the caller's text, and an unusually large index.
func (d *document) release() {
	const maxPooled = 1 << 18
	if cap(d.tokens) > maxPooled {
		d.tokens = nil
	}
	d.text = nil
	d.trail = d.trail[:0]
	clear(d.trail[:cap(d.trail)])
}

func skipSpace(text []byte, pos int) int {
	for pos < len(text) && text[pos] <= ' ' && (text[pos] == ' ' || text[pos] == '\n' || text[pos] == '\r' || text[pos] == '\t') {
		pos++
	}
	return pos
}

// at returns the byte at pos, or 0 past the end.
func at(text []byte, pos int) byte {
	if uint(pos) < uint(len(text)) {
		return text[pos]
	}
	return 0
}

func (d *document) unexpected(pos int) int {
	if pos >= len(d.text) {
		return d.fail(reasonUnfinished)
	}
	return d.fail(reasonSyntax)
}

func (d *document) add(kind tokenKind, start, end int, plain bool) int {
	d.tokens = append(d.tokens, token{uint32(start), uint32(end), uint32(len(d.tokens) + 1), kind, plain})
	return end
}

func (d *document) parseValue(pos, depthLeft int) int {
	if len(d.tokens) >= MaxJSONValues {
		return d.fail(reasonValues)
	}
	switch at(d.text, pos) {
	case '"':
		return d.parseString(pos)
	case '{':
		return d.parseContainer(tokenObject, '}', pos, depthLeft-1)
	case '[':
		return d.parseContainer(tokenArray, ']', pos, depthLeft-1)
	case 't':
		return d.parseWord(tokenBoolean, "true", pos)
	case 'f':
		return d.parseWord(tokenBoolean, "false", pos)
	case 'n':
		return d.parseWord(tokenNull, "null", pos)
	}
	end, plain := scanNumber(d.text, pos)
	if end < 0 {
		return d.unexpected(pos)
	}
	return d.add(tokenNumber, pos, end, plain)
}

func (d *document) parseWord(kind tokenKind, word string, pos int) int {
	end := pos + len(word)
	if end > len(d.text) || string(d.text[pos:end]) != word {
		return d.unexpected(pos)
	}
	return d.add(kind, pos, end, true)
}

func (d *document) parseContainer(kind tokenKind, closing byte, pos, depthLeft int) int {
	if depthLeft < 0 {
		return d.fail(reasonDepth)
	}
	text, self := d.text, len(d.tokens)
	d.add(kind, pos, pos, false)
	pos = skipSpace(text, pos+1)
	for index := 0; at(text, pos) != closing; index++ {
		if index > 0 {
			if at(text, pos) != ',' {
				return d.unexpected(pos)
			}
			pos = skipSpace(text, pos+1)
		}
		if kind == tokenObject {
			pos = d.parseMember(pos, depthLeft)
			if pos < 0 {
				return failed
			}
		} else {
			pos = d.parseValue(pos, depthLeft)
			if pos < 0 {
				return d.inItem(index)
			}
		}
		pos = skipSpace(text, pos)
	}
	d.tokens[self].end, d.tokens[self].next = uint32(pos+1), uint32(len(d.tokens))
	return pos + 1
}

func (d *document) parseMember(pos, depthLeft int) int {
	text, key := d.text, len(d.tokens)
	if at(text, pos) != '"' {
		return d.unexpected(pos)
	}
	pos = d.parseString(pos)
	if pos < 0 {
		return failed
	}
	pos = skipSpace(text, pos)
	if at(text, pos) != ':' {
		return d.unexpected(pos)
	}
	pos = d.parseValue(skipSpace(text, pos+1), depthLeft)
	if pos < 0 {
		return d.inKey(d.quoted(key))
	}
	return pos
}

func (d *document) parseString(start int) int {
	text, plain := d.text, true
	for pos := start + 1; ; {
		pos = skipOrdinary(text, pos)
		switch c := at(text, pos); {
		case c == '"':
			return d.add(tokenString, start, pos+1, plain)
		case c == '\\':
			_, size := decodeEscape(text[pos:])
			if size == 0 {
				return d.fail(reasonEscape)
			}
			pos, plain = pos+size, false
		case c >= utf8.RuneSelf:
			pos = skipNonASCII(text, pos)
			if pos < 0 {
				return d.fail(reasonUTF8)
			}
		case pos < len(text):
			return d.fail(reasonControl)
		default:
			return d.fail(reasonUnfinished)
		}
	}
}

// scanNumber returns the end of the JSON number at pos, or failed.
func scanNumber(text []byte, pos int) (end int, plain bool) {
	if at(text, pos) == '-' {
		pos++
	}
	if at(text, pos) == '0' {
		pos++
	} else {
		pos = skipDigits(text, pos)
	}
	whole := pos
	if at(text, pos) == '.' {
		pos = skipDigits(text, pos+1)
	}
	if at(text, pos)|0x20 == 'e' {
		pos++
		if at(text, pos) == '+' || at(text, pos) == '-' {
			pos++
		}
		pos = skipDigits(text, pos)
	}
	return pos, pos == whole
}

// skipDigits returns the position after at least one digit, or failed.
func skipDigits(text []byte, start int) int {
	pos := start
	for pos < len(text) && isDigit(text[pos]) {
		pos++
	}
	if pos == start {
		return failed
	}
	return pos
}

// raw returns the text of token i.
func (d *document) raw(i int) []byte { return d.text[d.tokens[i].start:d.tokens[i].end] }

// quoted returns the text between the quotes of token i.
func (d *document) quoted(i int) []byte { return d.text[d.tokens[i].start+1 : d.tokens[i].end-1] }

// after returns the token that follows token i and everything inside it.
func (d *document) after(i int) int { return int(d.tokens[i].next) }

// unquote returns the value of the string token i. If the string has escapes, the result is stored in buffer.
func (d *document) unquote(i int, buffer *[]byte) []byte {
	if d.tokens[i].plain {
		return d.quoted(i)
	}
	*buffer = appendUnescaped((*buffer)[:0], d.quoted(i))
	return *buffer
}
