package policy

import (
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// attributeTypes gives each type's usual name, its object identifier, and what Java and Windows call it.
var attributeTypes = [][]string{
	{"CN", "2.5.4.3", "commonName"},
	{"SN", "2.5.4.4", "surname"},
	{"serialNumber", "2.5.4.5"},
	{"C", "2.5.4.6", "countryName"},
	{"L", "2.5.4.7", "localityName"},
	{"ST", "2.5.4.8", "stateOrProvinceName", "S"},
	{"street", "2.5.4.9", "streetAddress"},
	{"O", "2.5.4.10", "organizationName"},
	{"OU", "2.5.4.11", "organizationalUnitName"},
	{"title", "2.5.4.12", "T"},
	{"description", "2.5.4.13"},
	{"businessCategory", "2.5.4.15"},
	{"postalAddress", "2.5.4.16"},
	{"postalCode", "2.5.4.17"},
	{"postOfficeBox", "2.5.4.18"},
	{"telephoneNumber", "2.5.4.20"},
	{"name", "2.5.4.41"},
	{"GN", "2.5.4.42", "givenName", "G"},
	{"initials", "2.5.4.43"},
	{"generationQualifier", "2.5.4.44", "generation"},
	{"x500UniqueIdentifier", "2.5.4.45"},
	{"dnQualifier", "2.5.4.46", "DNQ"},
	{"pseudonym", "2.5.4.65"},
	{"role", "2.5.4.72"},
	{"organizationIdentifier", "2.5.4.97"},
	{"UID", "0.9.2342.19200300.100.1.1", "userId"},
	{"mail", "0.9.2342.19200300.100.1.3"},
	{"DC", "0.9.2342.19200300.100.1.25", "domainComponent"},
	{"emailAddress", "1.2.840.113549.1.9.1", "email", "E"},
	{"unstructuredName", "1.2.840.113549.1.9.2"},
	{"unstructuredAddress", "1.2.840.113549.1.9.8"},
	{"jurisdictionL", "1.3.6.1.4.1.311.60.2.1.1"},
	{"jurisdictionST", "1.3.6.1.4.1.311.60.2.1.2"},
	{"jurisdictionC", "1.3.6.1.4.1.311.60.2.1.3"},
}

var (
	// attribute captures a type, a value that is quoted or bare, and what follows them. A space before the equals sign is
	// OpenSSL's one-line form, which has the attributes in the other order.
	attribute = regexp.MustCompile(`(?s)^ *(?i:OID\.)?([A-Za-z][\w-]*|\d+(?:\.\d+)+)= *(?:"((?:\\.|[^"\\])*)"|((?:\\.|[^,+"\\])*?)) *([,+]|$)`)
	escape    = regexp.MustCompile(`(?s)\\([[:xdigit:]]{2}|.)`)
	// special matches the characters that RFC 4514 escapes in a value.
	special = regexp.MustCompile(`["+,;<>\\]|^[ #]| $`)

	errSubject = errors.New("it is not a list of TYPE=value")
)

// CanonicalSubject returns the canonical form of a distinguished name, given any form that RFC 2253 allows. Values keep their
// case.
func CanonicalSubject(subject string) (string, error) {
	if strings.HasPrefix(subject, "subject=") {
		return "", errSubject
	}
	var names, attributes []string
	for separator := ","; separator != ""; {
		parts := attribute.FindStringSubmatch(subject)
		if parts == nil {
			return "", errSubject
		}
		value, err := canonicalValue(parts[2], parts[3])
		if err != nil {
			return "", err
		}
		attributes = append(attributes, canonicalType(parts[1])+"="+value)
		subject, separator = subject[len(parts[0]):], parts[4]
		if separator != "+" {
			slices.Sort(attributes) // their order has no meaning
			names = append(names, strings.Join(attributes, "+"))
			attributes = nil
		}
	}
	return strings.Join(names, ","), nil
}

func canonicalType(written string) string {
	for _, names := range attributeTypes {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, written) }) {
			return names[0]
		}
	}
	return written
}

// canonicalValue takes a value that was either quoted or bare. The other argument is empty.
func canonicalValue(quoted, bare string) (string, error) {
	digits, encoded := strings.CutPrefix(bare, "#")
	if !encoded {
		return escapeValue(unescapeValue(quoted + bare)), nil
	}
	// This is how Envoy and Java print the value of a type that they do not know.
	der, err := hex.DecodeString(digits)
	if err != nil {
		return "", fmt.Errorf("the value %q starts with # and is not hex", bare)
	}
	var text string
	if rest, err := asn1.Unmarshal(der, &text); err == nil && len(rest) == 0 {
		return escapeValue(text), nil
	}
	return "#" + hex.EncodeToString(der), nil
}

func unescapeValue(value string) string {
	return escape.ReplaceAllStringFunc(value, func(escaped string) string {
		if octet, err := hex.DecodeString(escaped[1:]); err == nil {
			return string(octet)
		}
		return escaped[1:]
	})
}

func escapeValue(value string) string { return special.ReplaceAllString(value, `\$0`) }
