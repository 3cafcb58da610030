package auth

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// ParseBearer reads an OAUTHBEARER message (RFC 7628). Its extensions are ignored.
func ParseBearer(message []byte) (authorizationID, token string, err error) {
	header, pairs, _ := strings.Cut(string(message), "\x01")
	header, unbound := strings.CutPrefix(header, "n,")
	if strings.Count("\x01"+pairs, "\x01auth=") > 1 {
		return "", "", ErrMalformed // a broker would read the last
	}
	for pair := range strings.SplitSeq(pairs, "\x01") {
		value, isAuth := strings.CutPrefix(pair, "auth=")
		if scheme, token, _ := strings.Cut(value, " "); unbound && isAuth && strings.EqualFold(scheme, "Bearer") && token != "" {
			return unescapeName.Replace(strings.TrimPrefix(strings.TrimSuffix(header, ","), "a=")), strings.TrimSpace(token), nil
		}
	}
	return "", "", ErrMalformed
}

// unescapeName undoes RFC 5802's escapes.
var unescapeName = strings.NewReplacer("=2C", ",", "=3D", "=")

// claimedSubject reads a token's sub claim, and checks nothing.
func claimedSubject(token string) string {
	var claims struct{ Sub string }
	if parts := strings.SplitN(token, ".", 3); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // the broker verifies the token
	}
	return claims.Sub
}
