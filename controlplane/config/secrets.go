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

// CheckPassword rejects text that is more likely the wrong file, or in the wrong encoding, than a password.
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
		l.readGroupSecrets(group)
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

// readGroupSecrets reads the secrets that are configured under the group itself.
func (l *loader) readGroupSecrets(group *Group) {
	l.readCertificates(group)
	l.readAdminToken(group)
	l.readLedgerSecrets(group)
}

// readSecretsOf reads every secret that the group's gateways need.
func (l *loader) readSecretsOf(group *Group) {
	l.readGroupSecrets(group)
	clusters := map[string]bool{}
	subscriptions := map[string]bool{}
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

// readGatewaySecret reads a secret that gateways need, and stores it for [Config.Secret].
func (l *loader) readGatewaySecret(ref *api.Secret, at *location) (string, bool) {
	text, ok := l.readSecret(ref, at)
	if ok {
		l.secrets.values[sourceOf(ref)] = text
	}
	return text, ok
}

// readSecret returns the secret that a setting refers to. It reports false if the setting is absent or the secret cannot be read.
func (l *loader) readSecret(ref *api.Secret, at *location) (string, bool) {
	if ref == nil || !at.field("file").isUsable() || !at.field("env").isUsable() {
		return "", false
	}
	got := l.fetchSecret(ref)
	switch err := got.err; {
	case errors.Is(err, fs.ErrNotExist):
		l.errorf(at, "there is no file %q; create it, or correct the path, which is relative to this file's folder", ref.GetFile())
	case errors.Is(err, follow.ErrBeingWritten), errors.As(err, new(adviceError)):
		l.errorf(at, "%v", err)
	case err != nil && ref.GetEnv() != "":
		l.errorf(at, "%v; export it with the value, or write {file: PATH}", err)
	case err != nil:
		l.errorf(at, "%v; name a readable file that holds the value", err)
	}
	return got.text, got.err == nil
}

func (l *loader) readClusterSecrets(name string) {
	cluster := l.spec.GetClusters()[name]
	at := l.root.field("clusters", name)
	l.readCredential(cluster.GetSasl().GetPassword(), at.field("sasl", "password"))
	l.readCredential(cluster.GetSasl().GetOauth().GetClientSecret(), at.field("sasl", "oauth", "clientSecret"))
	l.readServerAuthorities(cluster.GetSasl().GetOauth().GetCa(), at.field("sasl", "oauth", "ca"))
	l.readServerAuthorities(cluster.GetTls().GetCa(), at.field("tls", "ca"))
	l.readKeyPair(cluster.GetTls().GetCert(), cluster.GetTls().GetKey(), at.field("tls"))
	l.checkRenderable(at.field("tls"), map[string]*api.Secret{"ca": cluster.GetTls().GetCa(), "cert": cluster.GetTls().GetCert(), "key": cluster.GetTls().GetKey()})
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
		at := l.root.field("subscriptions", name, "credentials").index(i).field("password")
		password, ok := l.readSecret(spec.GetPassword(), at)
		l.trackPassword(name, spec, at)
		if !ok {
			continue
		}
		if err := CheckPassword(password); err != nil {
			l.errorf(at, "%v", err)
		}
		l.passwords[l.credentials[name][i]] = password
	}
}
