package config

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"buf.build/go/protovalidate"
	"go.yaml.in/yaml/v3"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/kinds"
	"github.com/headgate/headgate/internal/secret"
)

const secretKeyForm = "write {secretKeyRef: {name: SECRET, key: KEY}}"

// secretKey names one key of a Kubernetes Secret.
type secretKey struct{ Namespace, Name, Key string }

func (k secretKey) String() string { return fmt.Sprintf("secret:%s/%s/%s", k.Namespace, k.Name, k.Key) }

// nodeOf gives a spec the form of a parsed file. All its nodes stand on one line, which is how a mistake leads back to it.
func nodeOf(value any, line int) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
	switch value := value.(type) {
	case map[string]any:
		node.Kind, node.Tag = yaml.MappingNode, "!!map"
		for _, key := range sortedNames(value) {
			node.Content = append(node.Content, nodeOf(key, line), nodeOf(value[key], line))
		}
	case []any:
		node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
		for _, item := range value {
			node.Content = append(node.Content, nodeOf(item, line))
		}
	case nil:
		node.Tag = "!!null"
	default:
		node.Tag, node.Style, node.Value = "!!str", yaml.DoubleQuotedStyle, fmt.Sprint(value)
	}
	return node
}

// only returns the settings of a spec that are, or that are not, its kind's extras.
func only(extras bool, kind *kinds.Kind, spec map[string]any) map[string]any {
	chosen := maps.Clone(spec)
	maps.DeleteFunc(chosen, func(key string, _ any) bool { return slices.Contains(kind.Extras, key) != extras })
	return chosen
}

// readExtras takes what it can. A mistake there can only allow less, so it sets nothing back.
func (p *part) readExtras() {
	p.extras = &api.ResourceSettings{}
	d, at := &decoder{report: newReport()}, new(location).at(p.Kind.Section, p.Name)
	at.value = nodeOf(only(true, p.Kind, p.Spec), 0)
	d.message(at, p.extras.ProtoReflect())
	for mistake, places := range d.mistakes {
		p.found.refuse(Invalid, remark{places[0], mistake.message}.String())
	}
	slices.Sort(p.found.Problems)
}

// decode adds a part's candidate to the configuration that is being tried.
func (t *trial) decode(p *part, line int) {
	section := t.spec.ProtoReflect().Descriptor().Fields().ByJSONName(p.Kind.Section)
	entries := t.spec.ProtoReflect().Mutable(section).Map()
	at := entry{key: nodeOf(p.name, line), value: nodeOf(only(false, p.Kind, p.candidates[0].spec), line)}.settle(t.placeOf(p))
	d := &decoder{report: t.report}
	d.resolveSecret = func(at *location, into *api.Secret) { t.decodeSecret(d, p, at, into) }
	d.message(at, entries.Mutable(mapKey(p.name)).Message())
	if p.Kind != kinds.Subscription {
		t.refuseFiles(at)
	}
}

// decodeSecret is the only way from a resource to a secret. It fetches the value now, so the loader looks nowhere else.
func (t *trial) decodeSecret(d *decoder, p *part, at *location, into *api.Secret) {
	var written api.ResourceSecret
	d.fields(at, written.ProtoReflect(), secretKeyForm)
	if protovalidate.Validate(&written) != nil {
		d.discard(at, "does not name a key of a Secret in this namespace; %s", secretKeyForm)
		return
	}
	key := secretKey{p.Namespace, written.GetSecretKeyRef().GetName(), written.GetSecretKeyRef().GetKey()}
	name := key.String()
	got, remembered := p.candidates[0].secrets[key]
	if p.Kind == kinds.GatewayGroup && (at.step == "clientCa" || at.step == "token") {
		remembered = false // These grant access, so deleting them must revoke it.
	}
	if remembered {
		name += "@" + p.UID // Another resource may be using another value.
	}
	into.Source = &api.Secret_File{File: name}
	if _, done := t.fetched[sourceOf(into)]; !done {
		if !remembered {
			got = fetchKey(t.readKey, key, p.team)
		}
		t.fetched[sourceOf(into)] = got
	}
	if p.Kind != kinds.Subscription {
		t.used[p][key] = t.fetched[sourceOf(into)]
	}
}

// explained is an error that already says what to do.
type explained struct{ error }

func fetchKey(read SecretReader, key secretKey, team bool) (got fetched) {
	raw, err := read(key.Namespace, key.Name, key.Key)
	switch origin := fmt.Sprintf("key %q of Secret %q", key.Key, key.Name); {
	case err != nil:
	case team && len(raw) > maxTeamText:
		err = fmt.Errorf("%s has more than the %d bytes that a team's password may have", origin, maxTeamText)
	default:
		got.text, err = secret.ReadFrom(bytes.NewReader(raw), origin)
	}
	if err != nil {
		return fetched{err: explained{err}}
	}
	got.marked = !strings.HasPrefix(string(raw), got.text)
	return got
}

func (t *trial) refuseFiles(at *location) {
	for _, inner := range at.children {
		if at.message != nil && inner.written() && kinds.OnlyInFiles(at.message.Fields().ByJSONName(inner.step)) {
			t.refuse(inner, "a resource cannot name a file; put the schema itself in definition")
			at.discarded = true
		}
		t.refuseFiles(inner)
	}
}
