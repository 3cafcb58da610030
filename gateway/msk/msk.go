// Package msk makes the tokens with which the gateway authenticates to Amazon MSK with IAM.
package msk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
)

// sessionName replaces the SDK's, which changes with each token. MSK lets no connection re-authenticate under another name.
const sessionName = "headgate"

// Region is that of a cluster, such as eu-west-1.
type Region string

// Token signs a request with the credentials of AWS's default chain. It finds them anew each time, since the SDK's cache
// would keep them until the moment that they expire.
func (r Region) Token(ctx context.Context) (token string, expires time.Time, err error) {
	found, err := config.LoadDefaultConfig(ctx, config.WithRegion(string(r)),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, sessionName)
		}),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, sessionName)
		}))
	if err != nil {
		return "", time.Time{}, fmt.Errorf("reading AWS's configuration: %w", err)
	}
	return r.sign(ctx, found.Credentials)
}

// sign returns a token that lasts 15 minutes, or until the credentials expire if that is sooner.
func (r Region) sign(ctx context.Context, provider aws.CredentialsProvider) (string, time.Time, error) {
	keys, err := provider.Retrieve(ctx)
	switch {
	case errors.As(err, new(*processcreds.ProviderError)): // which quotes the process's output
		return "", time.Time{}, errors.New("AWS's credential_process failed, or printed no credentials in JSON")
	case err != nil:
		return "", time.Time{}, fmt.Errorf("finding AWS credentials: %w", err)
	case keys.Expired():
		return "", time.Time{}, fmt.Errorf("the AWS credentials expired at %s", keys.Expires.Format(time.RFC3339))
	}
	token, milliseconds, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, string(r), credentials.StaticCredentialsProvider{Value: keys})
	if err != nil {
		return "", time.Time{}, fmt.Errorf("signing a token for MSK: %w", err)
	}
	expires := time.UnixMilli(milliseconds)
	if keys.CanExpire && keys.Expires.Before(expires) {
		expires = keys.Expires
	}
	return token, expires, nil
}
