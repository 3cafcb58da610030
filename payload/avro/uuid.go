package avro

import "encoding/hex"

const (
	uuidSize     = 16
	uuidTextSize = 36
)

// uuidGroups are the sizes in bytes of the groups between the hyphens.
var uuidGroups = [...]int{4, 2, 2, 2, 6}

// uuidOffsets are the positions of the bytes in the text.
var uuidOffsets = [uuidSize]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}

func isUUID(text []byte) bool {
	if len(text) != uuidTextSize || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return false
	}
	var all byte
	for _, at := range &uuidOffsets {
		all |= hexValues[text[at]] | hexValues[text[at+1]]
	}
	return all != notHex
}

// appendUUIDBytes appends the bytes of a text for which isUUID holds.
func appendUUIDBytes(dst, text []byte) []byte {
	for _, at := range &uuidOffsets {
		dst = append(dst, hexValues[text[at]]<<4|hexValues[text[at+1]])
	}
	return dst
}

func appendUUIDText(dst, id []byte) []byte {
	for i, size := range uuidGroups {
		if i > 0 {
			dst = append(dst, '-')
		}
		dst, id = hex.AppendEncode(dst, id[:size]), id[size:]
	}
	return dst
}

const (
	hexDigits = "0123456789abcdef"
	notHex    = 0xff
)

var hexValues = func() (values [256]byte) {
	for i := range values {
		values[i] = notHex
	}
	for i := range byte(16) {
		values[hexDigits[i]], values["0123456789ABCDEF"[i]] = i, i
	}
	return values
}()
