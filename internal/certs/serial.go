package certs

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// serialPattern allows the 20 bytes of RFC 5280, and a leading zero byte.
var serialPattern = regexp.MustCompile(`^[0-9A-Fa-f]{1,42}$`)

// FormatSerial writes a serial number as `openssl x509 -serial` does.
func FormatSerial(serial *big.Int) string { return fmt.Sprintf("%02X", serial.Bytes()) }

// ParseSerial reads a serial number in hexadecimal, with or without colons.
func ParseSerial(text string) (*big.Int, bool) {
	digits := strings.ReplaceAll(strings.TrimPrefix(text, "serial="), ":", "")
	if !serialPattern.MatchString(digits) {
		return nil, false
	}
	return new(big.Int).SetString(digits, 16)
}
