package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// omission is a setting at the end of the previous file that the present file lacks, or has only the start of.
//
// A writer that crashes or runs out of disk space leaves a truncated file, which may still be valid YAML and may have lost a
// restriction such as `suspended: true`. So a save in place is rejected if an omission could widen access.
type omission struct {
	path      []string   // a list's entry is "[]"
	previous  *yaml.Node // its previous value
	parent    *yaml.Node // the node of the present file that would contain it
	truncated bool       // the present file has the start of its value
}

func (o omission) setting() string { return strings.ReplaceAll(strings.Join(o.path, "."), ".[]", "[]") }

// wideningOmission returns a setting at the end of the previous text whose absence from this file may widen access.
func (l *loader) wideningOmission(previous string) (setting string, found bool) {
	documents, err := parseDocuments(previous)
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

// grantingSettings matches the paths, joined with /, of the settings that can only grant access.
var grantingSettings = regexp.MustCompile(`^(` + strings.Join([]string{
	`(subscriptions|virtualTopics|groups|clusters|identityProviders|registries)(/[^/]+)?`,
	`subscriptions/[^/]+/(credentials|produce|consume|keepIds)(/\[])?`,
	`subscriptions/[^/]+/(listeners|allowFrom)/\[]`, // an empty list is an error, and admits no client
	`virtualTopics/[^/]+/(produce|consume|groups/\[])`,
	`groups/[^/]+/listeners/[^/]+(/plaintext)?`,
	`clusters/[^/]+/bootstrap/\[]`,
	`.+/(file|env)`, // a secret with neither is an error
}, "|") + `)$`)

var credentialSecretSetting = regexp.MustCompile(`^subscriptions/[^/]+/credentials/\[]/(username|password|verifier|token)$`)

// onlyNarrows reports whether an omission is known not to widen access. Any other is assumed to, which also covers future
// settings.
func (l *loader) onlyNarrows(o omission) bool {
	path := strings.Join(o.path, "/")
	switch {
	case l.isUnused(o.path):
		return true
	case o.truncated:
		return false // 10.0.0.0/16 becomes 10.0.0.0/1, and orders-free becomes orders
	case credentialSecretSetting.MatchString(path):
		return valueOf(o.parent, "certificate") == nil && valueOf(o.parent, "<<") == nil // otherwise the certificate might now be enough by itself
	case o.path[len(o.path)-1] == "suspended" && o.previous.Value == "false":
		return true
	}
	return grantingSettings.MatchString(path)
}

// isUnused reports whether a path is inside a subscription that no client can use, or inside a virtual topic that is granted to
// none.
func (l *loader) isUnused(path []string) bool {
	if len(path) < 2 || path[1] == "<<" {
		return false
	}
	switch name := path[1]; path[0] {
	case "subscriptions":
		subscription := l.spec.GetSubscriptions()[name]
		granted := len(subscription.GetProduce())+len(subscription.GetConsume()) > 0
		reachable := len(subscription.GetCredentials()) > 0
		for _, builder := range l.listeners {
			reachable = reachable || builder.policy.GetSubscription() == name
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

// endComparison walks back from the end of the previous file, up to the first setting that the present file has in full. It
// compares settings rather than text, since the same save may also have changed anything earlier in the file.
type endComparison struct {
	unterminated bool // the present file does not end in a newline
	omitted      []omission
}

func (c *endComparison) compare(path []string, previous, present *yaml.Node) {
	switch previous.Kind {
	case yaml.MappingNode:
		c.compareMappings(path, previous, present)
	case yaml.SequenceNode:
		c.compareLists(path, previous, present)
	default:
		if c.isTruncated(previous, present) {
			c.omitted = append(c.omitted, omission{path: path, previous: previous, truncated: true})
		}
	}
}

func (c *endComparison) compareMappings(path []string, previous, present *yaml.Node) {
	for i := len(previous.Content) - 2; i >= 0; i -= 2 {
		key, was := previous.Content[i].Value, previous.Content[i+1]
		inner := append(slices.Clone(path), key)
		if value := valueOf(present, key); value != nil {
			c.compare(inner, was, value)
			return
		}
		c.omitted = append(c.omitted, omission{path: inner, previous: was, parent: present})
	}
}

// compareLists matches entries by their content, since the same save may have added or removed others.
func (c *endComparison) compareLists(path []string, previous, present *yaml.Node) {
	inner := append(slices.Clone(path), "[]")
	var entries, changed []*yaml.Node
	if present.Kind == yaml.SequenceNode {
		entries = present.Content
	}
	for _, entry := range entries {
		if !containsNode(previous.Content, entry) {
			changed = append(changed, entry)
		}
	}
	for i, was := range slices.Backward(previous.Content) {
		if containsNode(entries, was) {
			return
		}
		for _, entry := range slices.Backward(changed) {
			identifier := firstValue(entry)
			if identifier == firstValue(was) {
				c.compare(inner, was, entry)
				return
			}
			if identifier != "" && strings.HasPrefix(firstValue(was), identifier) {
				c.compare(inner, was, entry) // it may be the same entry, truncated
			}
		}
		c.omitted = append(c.omitted, omission{path: inner, previous: was, parent: present})
		if i == len(entries)-1 && slices.Contains(changed, entries[i]) {
			c.compare(inner, was, entries[i]) // it may be the same entry under a new name
		}
	}
}

// isTruncated reports whether a value is only the start of the previous one, unless a complete line shows that this is intended.
func (c *endComparison) isTruncated(previous, present *yaml.Node) bool {
	rest, starts := strings.CutPrefix(previous.Value, present.Value)
	if !starts || rest == "" || len(present.Content) > 0 {
		return false
	}
	mayBreakLines := present.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.HasPrefix(rest, " ")
	return c.unterminated || mayBreakLines || present.Value == ""
}

// valueOf returns the value of a key, or nil if node is not a mapping with that key.
func valueOf(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}

// firstValue returns the value that identifies a list entry, such as a credential's username or a redaction's path.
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
