//go:build e2e

package soak

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// crashLine matches what Go, the module and Envoy log about a panic, a fatal signal or a broken assertion.
var crashLine = regexp.MustCompile(`(?m)^.*(panic|fatal error|level=critical|envoy bug|assert failure).*$`)

// crashes finds a gateway or a control plane that has ended, or that has logged a crash in any of its runs.
// `headgate run` ends when its Envoy does.
func (r *rig) crashes() (err error) {
	for _, gateway := range r.gateways {
		err = errors.Join(err, crashed(gateway.ID, gateway.Process))
	}
	for i, controlPlane := range r.fleet.ControlPlanes {
		err = errors.Join(err, crashed(fmt.Sprint("control plane ", i+1), controlPlane.Process))
	}
	return err
}

var errEnded, errCrashLogged = errors.New("has ended"), errors.New("has logged")

func crashed(name string, p *testbed.Process) (err error) {
	if !p.Running() {
		err = fmt.Errorf("%s %w", name, errEnded)
	}
	if line := crashLine.FindString(p.Log()); line != "" {
		err = errors.Join(err, fmt.Errorf("%s %w %s", name, errCrashLogged, line))
	}
	return err
}

func (r *rig) showACrashIsNoticed(t *testing.T) {
	started := regexp.MustCompile(`\(Envoy \S+, pid (\d+)\)`).FindStringSubmatch(r.gateways[0].Log())
	if started == nil {
		t.Fatal("the gateway has not logged its Envoy's process id")
	}
	envoy, err := strconv.Atoi(started[1])
	testbed.Must(t, err)
	testbed.Must(t, syscall.Kill(envoy, syscall.SIGABRT))
	testbed.Eventually(t, func() error {
		if err := r.crashes(); !errors.Is(err, errEnded) || !errors.Is(err, errCrashLogged) {
			return errors.Join(errors.New("the crash has not been noticed in both ways"), err)
		}
		return nil
	})
}
