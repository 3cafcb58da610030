package config

import (
	"path/filepath"
	"time"

	"github.com/headgate/headgate/api"
)

// Load checks a configuration file and every secret that it names. Mistakes come all at once, as [Problems].
// Paths in the result are absolute, and passwords have become verifiers.
func Load(path string) (*Config, error) {
	return load(path, (*loader).readAllSecrets)
}

// LoadGroup is [Load] for a gateway's host, which holds the secrets of its own group only. It checks the whole file,
// reads just those, and returns that group alone. The empty name stands for the only group.
func LoadGroup(path, group string) (*Config, error) {
	return load(path, func(l *loader) { l.keepOnly(group) })
}

// LoadToRender is [LoadGroup] for an Envoy that will read the certificates and keys itself.
func LoadToRender(path, group string) (*Config, error) {
	return load(path, func(l *loader) {
		l.rendering = true
		l.keepOnly(group)
	})
}

// Outline is [Load] for the time before the secrets exist. It reads none, so its policies accept none of the passwords
// that the file refers to, and its listeners have no Certificate. It lets a local schema's file be missing too.
func Outline(path string) (*Config, error) {
	return load(path, func(*loader) {})
}

// Former is [Outline] for a file that is only to be compared with another. It may have been served with mistakes inside
// subscriptions, so those are let pass, and its policies are not fit to serve.
// It is read as if it stood in the place of its successor, since it is often a copy kept elsewhere.
func Former(path, successor string) (*Config, error) {
	l, err := check(readFile, path, filepath.Dir(successor))
	if err != nil {
		return nil, err
	}
	if _, confined := l.faultySubscriptions(); !confined {
		return nil, l.refusal()
	}
	return l.config(), nil
}

func load(path string, readSecrets func(*loader)) (*Config, error) {
	l, err := check(readFile, path, filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	readSecrets(l)
	if err := l.refusal(); err != nil {
		return nil, err
	}
	// Only a file without mistakes is worth the time that hashing its passwords takes.
	deriveVerifiers(l.passwords, nil)
	return l.config(), nil
}

// loader holds one file on its way to a [Config].
type loader struct {
	*report
	path      string
	spec      *api.Config
	root      *location
	text      string
	now       time.Time
	tolerance *tolerance // nil for a load that only checks
	unchosen  error      // why the group that was asked for is not there
	rendering bool       // see LoadToRender

	readFile readFunc
	fetched  map[source]fetched
	secrets  *secrets

	groups      []*Group
	listeners   map[string]*draft                  // by group/listener
	credentials map[string][]*api.PolicyCredential // by subscription; all listeners' policies share them
	passwords   map[*api.PolicyCredential]string
	// orphans are where listeners name a subscription of their own that is not there. They admit nobody.
	orphans []*location
	// unreadSchemas says why a local schema could not be had.
	unreadSchemas map[*api.Schema]error
}

func newLoader(read readFunc, path string) *loader {
	return &loader{
		report:      newReport(),
		now:         time.Now(),
		path:        path,
		readFile:    read,
		fetched:     map[source]fetched{},
		secrets:     &secrets{map[source]string{}},
		spec:        &api.Config{},
		root:        &location{},
		listeners:   map[string]*draft{},
		credentials: map[string][]*api.PolicyCredential{},
		passwords:   map[*api.PolicyCredential]string{},
	}
}

// check does all that needs no secret. It fails at once only when the file cannot be read as YAML.
func check(read readFunc, path, folder string) (*loader, error) {
	text, err := readText(read, path)
	if err != nil {
		return nil, err
	}
	folder, err = filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	l := newLoader(read, path)
	l.text = text
	l.root.value = parse(text, l.report, l.root)
	if l.root.written() {
		(&decoder{report: l.report, folder: folder}).message(l.root, l.spec.ProtoReflect())
	}
	if !l.root.written() || !l.root.usable() {
		return nil, l.refusal()
	}
	if err := l.checkRules(); err != nil {
		return nil, err
	}
	l.build(folder)
	return l, nil
}

// build turns the decoded settings into groups and their policies.
func (l *loader) build(folder string) {
	l.checkSchemas(folder)
	l.buildGroups()
	l.buildPolicies()
	l.layerSecurity()
	l.dropSuspended()
	l.attachProviders()
	l.attachRegistries()
}

// keepOnly leaves out the other groups, and reads the secrets of this one.
func (l *loader) keepOnly(name string) {
	var group *Group
	group, l.unchosen = (&Config{Groups: l.groups}).Group(name)
	if l.unchosen == nil {
		l.groups = []*Group{group}
		l.readSecretsOf(group)
	}
}

// refusal says why the file cannot be served as it stands, or is nil.
func (l *loader) refusal() error {
	if len(l.mistakes) > 0 {
		return Problems(l.mistakes.sorted(l.path))
	}
	return l.unchosen
}

func (l *loader) config() *Config {
	return &Config{
		Groups: l.groups, Warnings: l.warnings.sorted(l.path),
		Written: l.spec, secrets: l.secrets,
	}
}
