package gateway

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// CheckText is [Check] for a policy in JSON, with IBM's variables from getenv.
func CheckText(text []byte, getenv func(string) string, log *slog.Logger) error {
	spec, err := readPolicy(text, getenv)
	if err != nil {
		return err
	}
	warnAboutLockout(spec, log)
	return Check(spec)
}

// LoadText is [Gateway.Load] for a policy in JSON, with IBM's variables from getenv unless the gateway is in a fleet. It
// records why a policy was rejected for the control planes, because Envoy does not pass that on.
func (g *Gateway) LoadText(text []byte, getenv func(string) string) (l *Listener, err error) {
	m := g.joined()
	if m != nil && !m.join.GetStandalone() {
		getenv = func(string) string { return "" }
	}
	spec, err := readPolicy(text, getenv)
	if err == nil {
		l, err = g.Load(spec)
	}
	if m != nil {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		delete(m.refusals, spec.GetListener())
		if err != nil {
			m.refusals[spec.GetListener()] = strings.ToValidUTF8(err.Error(), "")
		}
	}
	return l, err
}

// readPolicy rejects an unknown field, because it may be a restriction. Even with an error it returns what it could read.
func readPolicy(text []byte, getenv func(string) string) (*api.Policy, error) {
	spec := &api.Policy{}
	if err := protojson.Unmarshal(text, spec); err != nil {
		if (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text, spec) == nil {
			return spec, fmt.Errorf("the policy has a setting that this module does not know; correct it, or upgrade the gateway: %w", err)
		}
		return spec, fmt.Errorf("filter_config is not a policy: %w", err)
	}
	overrides, err := policy.Overrides(getenv)
	spec.Security = policy.MergeSecurity(spec.GetSecurity(), overrides)
	return spec, err
}

func warnAboutLockout(spec *api.Policy, log *slog.Logger) {
	if warning := policy.LockoutWarning(spec.GetSecurity()); warning != "" {
		log.Warn(warning, "listener", spec.GetListener())
	}
}

// ReadJoin decodes and checks the JSON of a join.
func ReadJoin(text []byte) (*api.Join, error) {
	join := &api.Join{}
	if err := protojson.Unmarshal(text, join); err != nil {
		return nil, fmt.Errorf("filter_config is not a join: %w", err)
	}
	if len(join.GetControlPlanes()) == 0 {
		return nil, errors.New("a join needs a control plane")
	}
	if join.GetAdminBind() != "" {
		return join, checkBind(join.GetAdminBind())
	}
	return join, nil
}
