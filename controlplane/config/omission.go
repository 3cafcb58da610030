package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// omission is a setting at the end of a former file that the present one lacks, or has only the start of.
type omission struct {
	path   []string   // a list's entry is "[]"
	was    *yaml.Node // its former value
	holder *yaml.Node // what the present file has around it
	cut    bool       // the start of its value is there
}

func (o omission) setting() string { return strings.ReplaceAll(strings.Join(o.path, "."), ".[]", "[]") }

// wideningOmission returns a setting at the end of a former text without which this file may give more access.
func (l *loader) wideningOmission(former string) (setting string, found bool) {
	documents, err := parseDocuments(former)
	if err != nil || len(documents) == 0 {
		return "", false
	}
	c := endComparison{unterminated: !strings.HasSuffix(l.text, "\n")}
	c.compare(nil, documents[0].Content[0], l.root.value)
	for _, o := range slices.Backward(c.omitted) {
		if !l.onlyNarrows(o) {
			return o.setting(), true
		}
	}
	return "", false
}

// grantingSettings match the settings that only give access, with / between the steps of their paths.
var grantingSettings = regexp.MustCompile(`^(` + strings.Join([]string{
	`(subscriptions|virtualTopics|groups|clusters|identityProviders|registries)(/[^/]+)?`,
	`subscriptions/[^/]+/(credentials|produce|consume|keepIds)(/\[])?`,
	`subscriptions/[^/]+/(listeners|allowFrom)/\[]`, // a list with no entry is a mistake, and admits nobody
	`virtualTopics/[^/]+/(produce|consume|groups/\[])`,
	`groups/[^/]+/listeners/[^/]+(/plaintext)?`,
	`clusters/[^/]+/bootstrap/\[]`,
	`.+/(file|env)`, // a secret with neither is a mistake
}, "|") + `)$`)

var credentialProof = regexp.MustCompile(`^subscriptions/[^/]+/credentials/\[]/(username|password|verifier|token)$`)

// onlyNarrows reports whether an omission is known to give nobody more. Any other may, a future setting's included.
func (l *loader) onlyNarrows(o omission) bool {
	path := strings.Join(o.path, "/")
	switch {
	case l.isUnused(o.path):
		return true
	case o.cut:
		return false // 10.0.0.0/16 becomes 10.0.0.0/1, and orders-free becomes orders
	case credentialProof.MatchString(path):
		return valueOf(o.holder, "certificate") == nil && valueOf(o.holder, "<<") == nil // or it may now be enough by itself
	case o.path[len(o.path)-1] == "suspended" && o.was.Value == "false":
		return true
	}
	return grantingSettings.MatchString(path)
}

// isUnused reports a path inside a subscription that gives nobody anything, or inside a virtual topic that none is granted.
func (l *loader) isUnused(path []string) bool {
	if len(path) < 2 || path[1] == "<<" {
		return false
	}
	switch name := path[1]; path[0] {
	case "subscriptions":
		subscription := l.spec.GetSubscriptions()[name]
		granted := len(subscription.GetProduce())+len(subscription.GetConsume()) > 0
		reachable := len(subscription.GetCredentials()) > 0
		for _, d := range l.listeners {
			reachable = reachable || d.policy.GetSubscription() == name
		}
		return !granted || !reachable
	case "virtualTopics":
		for _, subscription := range l.spec.GetSubscriptions() {
			if slices.Contains(subscription.GetProduce(), name) || slices.Contains(subscription.GetConsume(), name) {
				return false
			}
		}
		return true
	}
	return false
}

// endComparison goes back from a former file's end, up to the first setting that the present file has whole.
// It compares settings and not text, since the same save may have changed anything before them.
type endComparison struct {
	unterminated bool // the present file's last line has no line end
	omitted      []omission
}

func (c *endComparison) compare(path []string, former, present *yaml.Node) {
	switch former.Kind {
	case yaml.MappingNode:
		c.compareMappings(path, former, present)
	case yaml.SequenceNode:
		c.compareLists(path, former, present)
	default:
		if c.isCut(former, present) {
			c.omitted = append(c.omitted, omission{path: path, was: former, cut: true})
		}
	}
}

func (c *endComparison) compareMappings(path []string, former, present *yaml.Node) {
	for i := len(former.Content) - 2; i >= 0; i -= 2 {
		key, was := former.Content[i].Value, former.Content[i+1]
		inner := append(slices.Clone(path), key)
		if value := valueOf(present, key); value != nil {
			c.compare(inner, was, value)
			return
		}
		c.omitted = append(c.omitted, omission{path: inner, was: was, holder: present})
	}
}

// compareLists tells entries by their content, since the same save may have added or removed others.
func (c *endComparison) compareLists(path []string, former, present *yaml.Node) {
	inner := append(slices.Clone(path), "[]")
	var entries, changed []*yaml.Node
	if present.Kind == yaml.SequenceNode {
		entries = present.Content
	}
	for _, entry := range entries {
		if !containsNode(former.Content, entry) {
			changed = append(changed, entry)
		}
	}
	for i, was := range slices.Backward(former.Content) {
		if containsNode(entries, was) {
			return
		}
		for _, entry := range slices.Backward(changed) {
			if start := firstValue(entry); start == firstValue(was) || start != "" && strings.HasPrefix(firstValue(was), start) {
				c.compare(inner, was, entry)
				if start == firstValue(was) {
					return
				}
			}
		}
		c.omitted = append(c.omitted, omission{path: inner, was: was, holder: present})
		if i == len(entries)-1 && slices.Contains(changed, entries[i]) {
			c.compare(inner, was, entries[i]) // it may be the same entry under a new name
		}
	}
}

// isCut reports a value that stops short of the former one, where a whole line does not show that this is meant.
func (c *endComparison) isCut(former, present *yaml.Node) bool {
	rest, starts := strings.CutPrefix(former.Value, present.Value)
	if !starts || rest == "" || len(present.Content) > 0 {
		return false
	}
	mayBreakLines := present.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.HasPrefix(rest, " ")
	return c.unterminated || mayBreakLines || present.Value == ""
}

// valueOf is nil unless node is a mapping with that key.
func valueOf(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}

// firstValue is what a list's entry is known by, such as a credential's username or a redaction's path.
func firstValue(node *yaml.Node) string {
	for node.Kind == yaml.MappingNode && len(node.Content) > 0 {
		node = node.Content[1]
	}
	return node.Value
}

func containsNode(nodes []*yaml.Node, wanted *yaml.Node) bool {
	return slices.ContainsFunc(nodes, func(node *yaml.Node) bool { return sameNode(node, wanted) })
}

func sameNode(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameNode)
}
