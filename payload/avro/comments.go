package avro

import (
	"bytes"
	"unicode/utf16"
)

// StrictJSON returns a schema's text without the extensions that only Java's parser accepts. Comments become spaces, and a lone
// surrogate, as in a truncated doc string, becomes U+FFFD. Everything else keeps its line and column.
func StrictJSON(schema string) []byte {
	text := []byte(schema)
	for pos := 0; pos < len(text); {
		switch rest := text[pos:]; {
		case rest[0] == '"':
			pos += replaceLoneSurrogates(rest)
		case bytes.HasPrefix(rest, []byte("//")):
			end := bytes.IndexAny(rest, "\r\n")
			if end < 0 {
				end = len(rest)
			}
			pos += blankOut(rest[:end])
		case bytes.HasPrefix(rest, []byte("/*")):
			end := bytes.Index(rest[2:], []byte("*/"))
			if end < 0 {
				return text
			}
			pos += blankOut(rest[:end+len("/**/")])
		default:
			pos++
		}
	}
	return text
}

func blankOut(comment []byte) (size int) {
	for i, c := range comment {
		if c != '\n' {
			comment[i] = ' '
		}
	}
	return len(comment)
}

// replaceLoneSurrogates replaces the lone surrogates of the string that begins text.
func replaceLoneSurrogates(text []byte) (size int) {
	pos := 1
	for pos < len(text) && text[pos] != '"' {
		if text[pos] != '\\' {
			pos++
			continue
		}
		_, valid := decodeEscape(text[pos:])
		if unit, ok := decodeCodeUnit(text[pos:]); valid == 0 && ok && utf16.IsSurrogate(unit) {
			copy(text[pos:], `\ufffd`)
		}
		pos += max(valid, 2)
	}
	return pos + 1
}
