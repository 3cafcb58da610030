package msk

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/headgate/headgate/internal/testbed"
)

const region Region = "eu-west-1"

func TestEachTokenIsSignedWithTheCredentialsAsTheyThenAre(t *testing.T) {
	testbed.UseStaticAWSCredentials(t)
	for _, id := range []string{"AKIDFIRST", "AKIDSECOND"} {
		t.Setenv("AWS_ACCESS_KEY_ID", id)
		token, _, err := region.Token(t.Context())
		testbed.Must(t, err)
		if url, _ := base64.RawURLEncoding.DecodeString(token); !strings.Contains(string(url), "X-Amz-Credential="+id) {
			t.Errorf("the token of %s is %s", id, url)
		}
	}
}

func TestATokenLastsFifteenMinutesOrAsLongAsItsCredentials(t *testing.T) {
	testbed.UseStaticAWSCredentials(t)
	synctest.Test(t, func(t *testing.T) {
		lasting := func(left time.Duration) aws.CredentialsProvider {
			keys := aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret", CanExpire: left != 0, Expires: time.Now().Add(left)}
			return credentials.StaticCredentialsProvider{Value: keys}
		}
		for left, want := range map[time.Duration]time.Duration{0: 15 * time.Minute, time.Hour: 15 * time.Minute, time.Minute: time.Minute} {
			if _, expires, err := region.sign(t.Context(), lasting(left)); err != nil || time.Until(expires) != want {
				t.Errorf("with %v left: it lasts %v, %v", left, time.Until(expires), err)
			}
		}
		_, _, err := region.sign(t.Context(), lasting(-time.Second))
		testbed.WantError(t, err, "credentials expired")
	})
}

func TestWhatACredentialProcessPrintedIsNotRepeated(t *testing.T) {
	testbed.UseStaticAWSCredentials(t)
	_, _, err := region.sign(t.Context(), aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, fmt.Errorf("refreshing: %w", &processcreds.ProviderError{Err: errors.New("parse failed of process output: hunter2")})
	}))
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
