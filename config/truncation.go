package config

import "go.yaml.in/yaml/v3"

// checkWhole refuses a file whose mistakes inside subscriptions more likely mean that it has lost a part. Holding those
// subscriptions back would take the loss for a removal.
func (l *loader) checkWhole(last served) {
	if len(l.mistakes) == 0 {
		return
	}
	if topics := l.root.at("virtualTopics"); !topics.written() && last.hadTopics {
		l.refuse(topics, "is missing, as if the file were cut short; to publish nothing, write virtualTopics: {}")
	}
	final := lastNode(l.root.value).Line
	for _, at := range l.root.at("subscriptions").children {
		if !at.written() || lastNode(at.value).Line != final || !l.lostFollower(at.step, last) {
			continue
		}
		if l.unterminated && l.faultyOn(final) || l.incomplete(at) {
			l.refuse(l.root, "the file seems cut short: it ends in a mistake in subscription %q, and those after it are gone", at.step)
		}
	}
}

// lostFollower reports whether subscriptions came after this one in the last file, and all of them are gone.
func (l *loader) lostFollower(name string, last served) (lost bool) {
	line, known := last.lines[name]
	for other, otherLine := range last.lines {
		if known && otherLine > line {
			if l.spec.GetSubscriptions()[other] != nil {
				return false
			}
			lost = true
		}
	}
	return lost
}

func (l *loader) faultyOn(line int) bool {
	for mistake := range l.mistakes {
		if mistake.line == line {
			return true
		}
	}
	return false
}

// incomplete reports whether a subscription ends in a key with no value, or in a credential with no proof.
func (l *loader) incomplete(at *place) bool {
	end := lastNode(at.value)
	credentials := l.spec.GetSubscriptions()[at.step].GetCredentials()
	if isNull(end) || len(credentials) == 0 {
		return isNull(end)
	}
	final := len(credentials) - 1
	return credentials[final].GetProof() == nil && !IsCertificateAlone(credentials[final]) && lastNode(at.at("credentials").index(final).value) == end
}

func lastNode(node *yaml.Node) *yaml.Node {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return node
}
