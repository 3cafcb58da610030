package config

import (
	"errors"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/follow"
)

// CheckPassword refuses text that is more likely a wrong file or a wrong encoding than a password.
func CheckPassword(password string) error {
	switch {
	case strings.ContainsAny(password, "\r\n"):
		return errors.New("the password has several lines; keep it alone on the first")
	case !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl):
		return errors.New("the password holds control characters or is not UTF-8; save it as plain UTF-8 text")
	case strings.TrimSpace(password) != password:
		return errors.New("the password starts or ends with a space, which clients' settings drop; remove it")
	}
	return nil
}

func (l *loader) readAllSecrets() {
	for _, group := range l.groups {
		l.readOwnSecrets(group)
	}
	l.readAuthoritiesOf(l.spec.GetIdentityProviders())
	readSchemaSecrets(l, l.spec.GetRegistries(), l.spec.GetVirtualTopics())
	for _, name := range sortedNames(l.spec.GetClusters()) {
		l.readClusterSecrets(name)
	}
	for _, name := range sortedNames(l.spec.GetSubscriptions()) {
		l.readPasswords(name)
	}
}

// readOwnSecrets reads those that stand under the group itself.
func (l *loader) readOwnSecrets(group *Group) {
	l.readCertificates(group)
	l.readAdminToken(group)
	l.readLedgerSecrets(group)
}

// readSecretsOf reads all that the group's gateways need.
func (l *loader) readSecretsOf(group *Group) {
	l.readOwnSecrets(group)
	clusters, subscriptions := map[string]bool{}, map[string]bool{}
	for _, listener := range group.Listeners {
		clusters[listener.ClusterName] = true
		l.readAuthoritiesOf(listener.Policy.GetIdentityProviders())
		readSchemaSecrets(l, listener.Policy.GetRegistries(), listener.Policy.GetVirtualTopics())
		for name, subscription := range listener.Policy.GetSubscriptions() {
			if len(subscription.GetCredentials()) > 0 {
				subscriptions[name] = true
			}
		}
	}
	for _, name := range sortedNames(clusters) {
		l.readClusterSecrets(name)
	}
	for _, name := range sortedNames(subscriptions) {
		l.readPasswords(name)
	}
}

// read returns one of the gateways' own secrets, and keeps it for [Config.Secret].
func (l *loader) read(ref *api.Secret, at *location) (string, bool) {
	text, ok := l.readSecret(ref, at)
	if ok {
		l.secrets.values[sourceOf(ref)] = text
	}
	return text, ok
}

// readSecret returns the secret that the file refers to at a place. It reports false when there is none to be had.
func (l *loader) readSecret(ref *api.Secret, at *location) (string, bool) {
	if ref == nil || !at.at("file").usable() || !at.at("env").usable() {
		return "", false
	}
	got := l.fetch(ref)
	switch err := got.err; {
	case errors.Is(err, fs.ErrNotExist):
		l.refuse(at, "there is no file %q; create it, or correct the path, which starts at this file's folder", ref.GetFile())
	case errors.Is(err, follow.ErrBeingWritten), errors.As(err, new(explained)):
		l.refuse(at, "%v", err)
	case err != nil && ref.GetEnv() != "":
		l.refuse(at, "%v; export it with the value, or write {file: PATH}", err)
	case err != nil:
		l.refuse(at, "%v; name a readable file that holds the value", err)
	}
	return got.text, got.err == nil
}

func (l *loader) readClusterSecrets(name string) {
	cluster, at := l.spec.GetClusters()[name], l.root.at("clusters", name)
	l.readCredential(cluster.GetSasl().GetPassword(), at.at("sasl", "password"))
	l.readCredential(cluster.GetSasl().GetOauth().GetClientSecret(), at.at("sasl", "oauth", "clientSecret"))
	l.readServerAuthorities(cluster.GetSasl().GetOauth().GetCa(), at.at("sasl", "oauth", "ca"))
	l.readServerAuthorities(cluster.GetTls().GetCa(), at.at("tls", "ca"))
	l.readKeyPair(cluster.GetTls().GetCert(), cluster.GetTls().GetKey(), at.at("tls"))
	l.checkRenderable(at.at("tls"), map[string]*api.Secret{"ca": cluster.GetTls().GetCa(), "cert": cluster.GetTls().GetCert(), "key": cluster.GetTls().GetKey()})
}

func (l *loader) readPasswords(name string) {
	subscription := l.spec.GetSubscriptions()[name]
	if subscription.GetSuspended() {
		return
	}
	for i, spec := range subscription.GetCredentials() {
		if spec.GetPassword() == nil {
			continue
		}
		at := l.root.at("subscriptions", name, "credentials").index(i).at("password")
		password, ok := l.readSecret(spec.GetPassword(), at)
		l.trackPassword(name, spec, at)
		if !ok {
			continue
		}
		if err := CheckPassword(password); err != nil {
			l.refuse(at, "%v", err)
		}
		l.passwords[l.credentials[name][i]] = password
	}
}
