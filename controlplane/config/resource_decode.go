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

// nodeOf converts a spec to YAML nodes, as if it had been parsed from a file. All nodes get the same line number, which identifies
// the resource when an error is found.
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

// filterExtras returns either the extra settings of a spec (see [kinds.Kind]) or all its other settings.
func filterExtras(extras bool, kind *kinds.Kind, spec map[string]any) map[string]any {
	chosen := maps.Clone(spec)
	maps.DeleteFunc(chosen, func(key string, _ any) bool { return slices.Contains(kind.Extras, key) != extras })
	return chosen
}

// readExtras decodes as much of the extra settings as it can. An error in them can only allow less, so it causes no fallback.
func (res *resourceState) readExtras() {
	res.extras = &api.ResourceSettings{}
	d := &decoder{report: newReport()}
	at := new(location).field(res.Kind.Section, res.Name)
	at.value = nodeOf(filterExtras(true, res.Kind, res.Spec), 0)
	d.message(at, res.extras.ProtoReflect())
	for found, locations := range d.errors {
		res.result.reject(Invalid, diagnostic{locations[0], found.message}.String())
	}
	slices.Sort(res.result.Problems)
}

// decode adds a resource's first candidate to the configuration of this attempt.
func (a *attempt) decode(res *resourceState, line int) {
	section := a.spec.ProtoReflect().Descriptor().Fields().ByJSONName(res.Kind.Section)
	entries := a.spec.ProtoReflect().Mutable(section).Map()
	at := entry{key: nodeOf(res.name, line), value: nodeOf(filterExtras(false, res.Kind, res.candidates[0].spec), line)}.recordAt(a.locationOf(res))
	d := &decoder{report: a.report}
	d.resolveSecret = func(at *location, into *api.Secret) { a.decodeSecret(d, res, at, into) }
	d.message(at, entries.Mutable(mapKey(res.name)).Message())
	if res.Kind != kinds.Subscription {
		a.rejectFileSettings(at)
	}
}

// decodeSecret is the only way for a resource to refer to a secret. It caches the value now, so the loader never reads a file or a
// variable for it.
func (a *attempt) decodeSecret(d *decoder, res *resourceState, at *location, into *api.Secret) {
	var written api.ResourceSecret
	d.fields(at, written.ProtoReflect(), secretKeyForm)
	if protovalidate.Validate(&written) != nil {
		d.discard(at, "does not name a key of a Secret in this namespace; %s", secretKeyForm)
		return
	}
	key := secretKey{res.Namespace, written.GetSecretKeyRef().GetName(), written.GetSecretKeyRef().GetKey()}
	name := key.String()
	got, remembered := res.candidates[0].secrets[key]
	if res.Kind == kinds.GatewayGroup && (at.step == "clientCa" || at.step == "token") {
		remembered = false // These grant access, so deleting them must revoke it.
	}
	if remembered {
		name += "@" + res.UID // Another resource may be using another value.
	}
	into.Source = &api.Secret_File{File: name}
	if _, done := a.secretCache[sourceOf(into)]; !done {
		if !remembered {
			got = fetchKey(a.readKey, key, res.isTeam)
		}
		a.secretCache[sourceOf(into)] = got
	}
	if res.Kind != kinds.Subscription {
		a.secretsUsed[res][key] = a.secretCache[sourceOf(into)]
	}
}

// adviceError is an error whose message already includes the fix.
type adviceError struct{ error }

func fetchKey(read SecretReader, key secretKey, team bool) (got secretContent) {
	raw, err := read(key.Namespace, key.Name, key.Key)
	switch origin := fmt.Sprintf("key %q of Secret %q", key.Key, key.Name); {
	case err != nil:
	case team && len(raw) > maxTeamText:
		err = fmt.Errorf("%s has more than the %d bytes that a team's password may have", origin, maxTeamText)
	default:
		got.text, err = secret.ReadFrom(bytes.NewReader(raw), origin)
	}
	if err != nil {
		return secretContent{err: adviceError{err}}
	}
	got.hasBOM = !strings.HasPrefix(string(raw), got.text)
	return got
}

func (a *attempt) rejectFileSettings(at *location) {
	for _, inner := range at.children {
		if at.message != nil && inner.isSet() && kinds.OnlyInFiles(at.message.Fields().ByJSONName(inner.step)) {
			a.errorf(inner, "a resource cannot name a file; put the schema itself in definition")
			at.discarded = true
		}
		a.rejectFileSettings(inner)
	}
}
