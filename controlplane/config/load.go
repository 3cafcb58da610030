package config

import (
	"path/filepath"
	"time"

	"github.com/headgate/headgate/api"
)

// Load validates a configuration file and every secret that it refers to. It reports all errors at once, as [Problems]. In the
// result, paths are absolute and passwords have been replaced by verifiers.
func Load(path string) (*Config, error) {
	return load(path, (*loader).readAllSecrets)
}

// LoadGroup is [Load] for a gateway's host, which has only the secrets of its own group. It validates the whole file, reads only
// those secrets, and returns only that group. An empty name selects the only group.
func LoadGroup(path, group string) (*Config, error) {
	return load(path, func(l *loader) { l.selectGroup(group) })
}

// LoadToRender is [LoadGroup] for an Envoy that will read the certificates and keys itself.
func LoadToRender(path, group string) (*Config, error) {
	return load(path, func(l *loader) {
		l.rendering = true
		l.selectGroup(group)
	})
}

// LoadWithoutSecrets is [Load] for a file whose secrets may not exist yet. It reads none of them, so its policies accept none of the file's
// passwords, and its listeners have no Certificate. A local schema's file may be missing too.
func LoadWithoutSecrets(path string) (*Config, error) {
	return load(path, func(*loader) {})
}

// LoadForComparison loads an older version of the file at successor, only to compare the two. It reads no secrets. It ignores errors inside
// subscriptions, since the file may have been served with them, so its policies must not be served. Relative paths are resolved
// from successor's folder, since the older file is often a copy that is kept elsewhere.
func LoadForComparison(path, successor string) (*Config, error) {
	l, err := parseAndValidate(readFile, path, filepath.Dir(successor))
	if err != nil {
		return nil, err
	}
	if _, onlySubscriptions := l.invalidSubscriptions(); !onlySubscriptions {
		return nil, l.err()
	}
	return l.config(), nil
}

func load(path string, readSecrets func(*loader)) (*Config, error) {
	l, err := parseAndValidate(readFile, path, filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	readSecrets(l)
	if err := l.err(); err != nil {
		return nil, err
	}
	// Hashing passwords is slow, so it comes after all validation.
	deriveVerifiers(l.passwords, nil)
	return l.config(), nil
}

// loader is the state of one load.
type loader struct {
	*report
	path      string
	spec      *api.Config
	root      *location
	text      string
	now       time.Time
	recovery  *recovery // nil for a load that only validates
	groupErr  error     // set if the requested group does not exist
	rendering bool      // see LoadToRender

	readFile    readFunc
	secretCache map[secretSource]secretContent
	secrets     *secrets

	groups      []*Group
	listeners   map[string]*policyBuilder          // by group/listener
	credentials map[string][]*api.PolicyCredential // by subscription; all listeners' policies share them
	passwords   map[*api.PolicyCredential]string
	// missingSubscriptions are the listeners' `subscription` settings that name no subscription. Those listeners reject every client.
	missingSubscriptions []*location
	// schemaErrors has the error for each local schema that could not be read or compiled.
	schemaErrors map[*api.Schema]error
}

func newLoader(read readFunc, path string) *loader {
	return &loader{
		report:      newReport(),
		now:         time.Now(),
		path:        path,
		readFile:    read,
		secretCache: map[secretSource]secretContent{},
		secrets:     &secrets{map[secretSource]string{}},
		spec:        &api.Config{},
		root:        &location{},
		listeners:   map[string]*policyBuilder{},
		credentials: map[string][]*api.PolicyCredential{},
		passwords:   map[*api.PolicyCredential]string{},
	}
}

// parseAndValidate does every step that needs no secret. It returns an error only if the file cannot be read as YAML. Other errors
// are recorded in the loader.
func parseAndValidate(read readFunc, path, folder string) (*loader, error) {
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
	if l.root.isSet() {
		(&decoder{report: l.report, folder: folder}).message(l.root, l.spec.ProtoReflect())
	}
	if !l.root.isSet() || !l.root.isUsable() {
		return nil, l.err()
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

// selectGroup drops the other groups, and reads the secrets of this one.
func (l *loader) selectGroup(name string) {
	var group *Group
	group, l.groupErr = (&Config{Groups: l.groups}).Group(name)
	if l.groupErr == nil {
		l.groups = []*Group{group}
		l.readSecretsOf(group)
	}
}

// err returns the reason why the file cannot be served, or nil.
func (l *loader) err() error {
	if len(l.errors) > 0 {
		return Problems(l.errors.sorted(l.path))
	}
	return l.groupErr
}

func (l *loader) config() *Config {
	return &Config{
		Groups: l.groups, Warnings: l.warnings.sorted(l.path),
		Written: l.spec, secrets: l.secrets,
	}
}
