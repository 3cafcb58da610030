package testbed

import (
	"cmp"
	"path/filepath"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
)

// Workers is the number of worker threads in each Envoy. It takes two to show what connections share.
const Workers = 2

// Gateway is a running gateway, or a bare Envoy.
type Gateway struct {
	*Process

	// Address is the listener's own.
	Address string
	// last is the address that Envoy binds last.
	last string
}

// Run starts a gateway with `headgate run`, and returns when its listener has all its ports.
func Run(t T, config Config) *Gateway {
	t.Helper()
	argv := config.withFileLimit(CLI(t), "run", "-c", config.Write(t), "--envoy", Envoy(t), "--workers", strconv.Itoa(Workers))
	return config.listening(start(t, "the gateway", config.Env, argv...))
}

// withFileLimit has a command run under the configuration's limit on open files.
func (c Config) withFileLimit(argv ...string) []string {
	if c.OpenFiles == 0 {
		return argv
	}
	return append([]string{"sh", "-c", `ulimit -n "$0" && exec "$@"`, strconv.Itoa(c.OpenFiles)}, argv...)
}

// RunRendered starts a gateway with `headgate render` and `envoy -c`, so that the process is Envoy itself.
func RunRendered(t T, config Config) *Gateway {
	t.Helper()
	argv := config.withFileLimit(envoyCommand(t, writeFile(t, "envoy.yaml", render(t, config)), cmp.Or(config.Workers, Workers))...)
	return config.listening(start(t, "Envoy", withModule(t, config.Env), argv...))
}

// RunEdited is RunRendered with a change to the rendered file's listeners, as an operator might make by hand.
func RunEdited(t T, config Config, edit func(listener Object)) *Gateway {
	t.Helper()
	return config.listening(startEnvoy(t, writeYAML(t, renderEdited(t, config, edit)), config.Env))
}

// RunDocument is RunRendered for a whole configuration, and with the given number of workers. It returns when address is bound.
func RunDocument(t T, document Object, address string, workers int) *Gateway {
	t.Helper()
	rendered := Output(t, CLI(t), "render", "-c", writeYAML(t, document))
	return listening(startWorkers(t, writeFile(t, "envoy.yaml", rendered), nil, workers), address)
}

// RunBootstrap starts an Envoy with the given number of workers on a configuration of its own, and returns when address is bound.
func RunBootstrap(t T, bootstrap Object, address string, workers int) *Gateway {
	t.Helper()
	return listening(startWorkers(t, writeYAML(t, bootstrap), nil, workers), address)
}

// KeepOnlyTCPProxy takes the gateway's filter out of a rendered listener, and returns tcp_proxy's settings.
func KeepOnlyTCPProxy(t T, listener Object) Object {
	t.Helper()
	chain := Dig[Object](t, listener, "filter_chains", 0)
	filters := Dig[[]any](t, chain, "filters")
	chain["filters"] = filters[len(filters)-1:]
	return Dig[Object](t, chain, "filters", 0, "typed_config")
}

// RunEnvoy starts Envoy on a file of its own configuration, and returns when address is bound.
func RunEnvoy(t T, file, address string) *Gateway {
	t.Helper()
	return listening(startEnvoy(t, file, nil), address)
}

// FailRendered is RunRendered for a gateway that must refuse to start. It returns the log.
func FailRendered(t T, config Config) string {
	t.Helper()
	envoy := startEnvoy(t, writeFile(t, "envoy.yaml", render(t, config)), config.Env)
	select {
	case <-envoy.exited:
	case <-time.After(Timeout):
		t.Fatalf("Envoy has started")
	}
	if envoy.cmd.ProcessState.Success() {
		t.Fatalf("Envoy ended with no error")
	}
	return envoy.Log()
}

// ValidateRendered has Envoy check a rendered file, with the module, and not serve it.
func ValidateRendered(t T, config Config) {
	t.Helper()
	Output(t, "env", "ENVOY_DYNAMIC_MODULES_SEARCH_PATH="+filepath.Dir(Module(t)),
		Envoy(t), "--mode", "validate", "-c", writeFile(t, "envoy.yaml", render(t, config)))
}

func startEnvoy(t T, file string, env []string) *Process {
	t.Helper()
	return startWorkers(t, file, env, Workers)
}

func startWorkers(t T, file string, env []string, workers int) *Process {
	t.Helper()
	return start(t, "Envoy", withModule(t, env), envoyCommand(t, file, workers)...)
}

func withModule(t T, env []string) []string {
	t.Helper()
	return append([]string{"ENVOY_DYNAMIC_MODULES_SEARCH_PATH=" + filepath.Dir(Module(t))}, env...)
}

func envoyCommand(t T, file string, workers int) []string {
	t.Helper()
	return []string{Envoy(t), "-c", file, "--concurrency", strconv.Itoa(workers), "--disable-hot-restart", "--log-level", "warn"}
}

// Restart stops the gateway and starts it again. It returns as soon as the listener is bound.
func (g *Gateway) Restart() {
	g.t.Helper()
	g.Stop()
	g.start()
	g.awaitListening(g.last)
}

// Dig returns the value at a path of keys and indexes in a decoded YAML document.
func Dig[V any](t T, node any, path ...any) V {
	t.Helper()
	for _, step := range path {
		switch step := step.(type) {
		case string:
			node = Dig[Object](t, node)[step]
		case int:
			node = Dig[[]any](t, node)[step]
		}
	}
	value, ok := node.(V)
	if !ok {
		t.Fatalf("at %v there is %v, want a %T", path, node, value)
	}
	return value
}

func render(t T, config Config) string {
	t.Helper()
	return Output(t, config.withFileLimit(CLI(t), "render", "-c", config.Write(t))...)
}

func renderEdited(t T, config Config, edit func(listener Object)) Object {
	t.Helper()
	var bootstrap Object
	Must(t, yaml.Unmarshal([]byte(render(t, config)), &bootstrap))
	for _, listener := range Dig[[]any](t, bootstrap, "static_resources", "listeners") {
		edit(Dig[Object](t, listener))
	}
	return bootstrap
}

func listening(process *Process, address string) *Gateway {
	process.t.Helper()
	process.awaitListening(address)
	return &Gateway{Process: process, Address: address, last: address}
}

// listening waits for the last broker's port, since Envoy listens on a listener's ports one after another.
func (c Config) listening(process *Process) *Gateway {
	t := process.t
	t.Helper()
	gateway := listening(process, lastAddress(t, c.Listener))
	gateway.Address = Dig[string](t, c.Listener, "bind")
	return gateway
}

// lastAddress returns the listener's address that Envoy binds last.
func lastAddress(t T, listener Object) string {
	t.Helper()
	if routing, byPort := listener["ports"]; byPort {
		return Loopback(Dig[int](t, routing, "first") + HighestBrokerID)
	}
	return Dig[string](t, listener, "bind")
}
