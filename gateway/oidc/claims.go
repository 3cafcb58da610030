package oidc

import (
	"slices"
	"strings"
)

// claims are all of a token's claims, for providers that use custom names.
type claims map[string]any

// text is empty for a claim that is missing, or is no string.
func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// contains reports whether a claim is the value, or a list that has it. Scopes may be one string with spaces between them.
func (c claims) contains(name, value string) bool {
	switch claim := c[name].(type) {
	case []any:
		return slices.Contains(claim, any(value))
	case string:
		return claim == value || (name == "scope" || name == "scp") && slices.Contains(strings.Split(claim, " "), value)
	default:
		return false
	}
}
