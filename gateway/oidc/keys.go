package oidc

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/headgate/headgate/policy"
)

const (
	// keyLifetime is the longest that a withdrawn key goes on working while its provider answers.
	keyLifetime = 5 * time.Minute
	// maxKeys bounds the signatures checked for a token that names no key.
	maxKeys    = 100
	minRSABits = 2048
)

// fetch returns the keys that can verify a token, and how long the provider lets them be kept.
func (o keyEndpoint) fetch(ctx context.Context, client *http.Client) (keys []jose.JSONWebKey, lifetime time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	address := o.jwksURL
	if address == "" {
		address, err = o.discover(ctx, client)
		if err != nil {
			return nil, 0, err
		}
	}
	var set struct{ Keys []json.RawMessage }
	header, err := getJSON(ctx, client, address, &set)
	switch {
	case err != nil:
		return nil, 0, err
	case set.Keys == nil:
		return nil, 0, fmt.Errorf("%s is not a JSON Web Key Set", address)
	case len(set.Keys) > maxKeys:
		return nil, 0, fmt.Errorf("%s lists more than %d keys", address, maxKeys)
	}
	for _, raw := range set.Keys {
		// A key of an unknown type is skipped, and the others are still used (RFC 7517, section 5).
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && canVerify(&key) {
			keys = append(keys, key)
		}
	}
	return keys, lifetimeOf(header), nil
}

func (o keyEndpoint) discover(ctx context.Context, client *http.Client) (string, error) {
	var found struct {
		Issuer  string `json:"issuer"`
		JWKSURL string `json:"jwks_uri"`
	}
	address := strings.TrimSuffix(o.issuer, "/") + "/.well-known/openid-configuration"
	if _, err := getJSON(ctx, client, address, &found); err != nil {
		return "", err
	}
	switch {
	case found.Issuer != o.issuer:
		return "", fmt.Errorf("%s names the issuer %.200q; write issuer exactly as the provider does", address, found.Issuer)
	case policy.CheckURL(found.JWKSURL) != nil, strings.HasPrefix(o.issuer, "https:") && !strings.HasPrefix(found.JWKSURL, "https:"):
		return "", fmt.Errorf("%s gives no https address for the keys; set jwksUrl", address)
	}
	return found.JWKSURL, nil
}

func canVerify(key *jose.JSONWebKey) bool {
	if public, isRSA := key.Key.(*rsa.PublicKey); isRSA && public.N.BitLen() < minRSABits {
		return false
	}
	return key.IsPublic() && (key.Use == "" || key.Use == "sig")
}

var maxAge = regexp.MustCompile(`(?i)\bmax-age=(\d{1,9})\b`)

func lifetimeOf(header http.Header) time.Duration {
	match := maxAge.FindStringSubmatch(header.Get("Cache-Control"))
	if match == nil {
		return keyLifetime
	}
	seconds, _ := strconv.Atoi(match[1])
	return min(time.Duration(seconds)*time.Second, keyLifetime)
}

// candidateKeys are the keys that a token with that header may have been signed with.
func candidateKeys(keys []jose.JSONWebKey, header *jose.Header) []jose.JSONWebKey {
	return slices.DeleteFunc(slices.Clone(keys), func(key jose.JSONWebKey) bool {
		return header.KeyID != "" && key.KeyID != header.KeyID || key.Algorithm != "" && key.Algorithm != header.Algorithm
	})
}
