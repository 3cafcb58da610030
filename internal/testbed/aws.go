package testbed

import (
	"os"
	"strings"
)

// The fake AWS credentials that tests use.
const (
	AWSSecretKey    = "not/a+real=secret/key"
	AWSSessionToken = "not/a+real=session token"
)

// UseStaticAWSCredentials makes the fake credentials the only ones that this process and its later children can find.
// Any test that reaches AWS's libraries calls it first.
func UseStaticAWSCredentials(t T) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			Must(t, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": AWSSecretKey, "AWS_SESSION_TOKEN": AWSSessionToken,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		Must(t, os.Setenv(name, value))
	}
}
