package auth

import "strings"

// plainConversation is RFC 4616.
type plainConversation struct{ lookup Lookup }

func (plainConversation) Slow() bool { return true }

func (plainConversation) Claim(message []byte) (string, bool) {
	_, username, _ := parsePlain(message)
	return username, true
}

func (p plainConversation) Step(message []byte) Step {
	authorizationID, username, password := parsePlain(message)
	if username == "" || password == "" {
		return claim{}.fail(ErrMalformed)
	}
	who := claim{username, p.lookup(username)}
	return who.judge(who.accepts(password), authorizationID, nil)
}

func parsePlain(message []byte) (authorizationID, username, password string) {
	if fields := strings.SplitN(string(message), "\x00", 4); len(fields) == 3 {
		return fields[0], fields[1], fields[2]
	}
	return "", "", ""
}
