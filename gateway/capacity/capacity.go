// Package capacity finds how many client connections the Envoy that has loaded the module accepts. Envoy has no call for that,
// so this reads the bootstrap that Envoy's command line names.
package capacity

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/headgate/headgate/policy"
)

// OfThisProcess always returns a number to work with. With an error, that is an estimate from the limit on open files.
func OfThisProcess(workers int) (int, error) {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return policy.MaxConnections, fmt.Errorf("reading the limit on open files: %w", err)
	}
	// Only glibc hands a library the process's arguments, so os.Args may be empty. Without any, no bootstrap is found.
	commandLine, _ := os.ReadFile("/proc/self/cmdline")
	// Envoy raises its soft limit to the hard one as it starts.
	return of(strings.Split(string(commandLine), "\x00"), files.Max, workers)
}

func of(args []string, openFiles uint64, workers int) (int, error) {
	configured, err := configuredLimit(args)
	if err != nil {
		return policy.Capacity(openFiles, workers, policy.DefaultPorts), err
	}
	// The bootstrap may have been written for a host with more files.
	return min(configured, policy.Capacity(openFiles, workers, 1)), nil
}

// configuredLimit prefers --config-yaml to the file, as Envoy does.
func configuredLimit(args []string) (int, error) {
	if limit, err := limitIn([]byte(valueOf(args, "--config-yaml"))); err == nil {
		return limit, nil
	}
	path := valueOf(args, "-c", "--config-path")
	// Envoy has emptied a pipe, and to open one again could block.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return 0, fmt.Errorf("the bootstrap %q is not a file that can be read again", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return limitIn(text)
}

func valueOf(args []string, flags ...string) string {
	for i, arg := range args {
		for _, flag := range flags {
			if arg == flag && i+1 < len(args) {
				return args[i+1]
			}
			if value, joined := strings.CutPrefix(arg, flag+" "); joined {
				return value
			}
		}
	}
	return ""
}

func limitIn(text []byte) (int, error) {
	var bootstrap struct {
		OverloadManager struct {
			ResourceMonitors []struct {
				TypedConfig struct {
					Limit string `yaml:"max_active_downstream_connections"` // JSON may quote it
				} `yaml:"typed_config"`
			} `yaml:"resource_monitors"`
		} `yaml:"overload_manager"`
	}
	if yaml.Unmarshal(text, &bootstrap) != nil {
		return 0, errors.New("the bootstrap is neither YAML nor JSON") // the parser's error could quote a secret
	}
	for _, monitor := range bootstrap.OverloadManager.ResourceMonitors {
		if limit, err := strconv.Atoi(monitor.TypedConfig.Limit); err == nil {
			return limit, nil
		}
	}
	return 0, errors.New("the bootstrap sets no max_active_downstream_connections")
}
