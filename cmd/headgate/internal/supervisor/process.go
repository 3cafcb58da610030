package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/headgate/headgate/internal/drain"
)

const (
	startTimeout = time.Minute
	// stopTimeout is how long Envoy gets between SIGTERM and SIGKILL.
	stopTimeout  = 10 * time.Second
	pollInterval = 10 * time.Millisecond
)

// ErrDied means that Envoy had been serving, and ended without being told to.
var ErrDied = errors.New("the gateway's Envoy died")

// ErrRefused is for [Options.Ready] to wrap, when Envoy has refused what its control plane sent.
var ErrRefused = errors.New("it rejected its configuration")

// Options say how to run Envoy.
type Options struct {
	Path     string    // The program, from Find.
	Config   []byte    // A whole configuration in YAML, without an admin interface.
	Workers  int       // Worker threads. With 0, Envoy starts one for each CPU.
	LogLevel string    // Envoy's own log level. Empty means warn.
	Log      io.Writer // Receives the lines of Envoy and of the module.
	Withheld []string  // Environment variables that Envoy does not inherit.

	// Socket is the Unix socket of a control plane, which Envoy finds at [SocketPath].
	Socket *Socket
	// SkipListenerWait makes Start return once Envoy has loaded its bootstrap, without waiting for any listener.
	SkipListenerWait bool
	// Ready, if set, must also return true before Start does. An error fails the start.
	Ready func() (bool, error)
	// DrainTimeout is how long the module gets to close its connections before Envoy is told to stop. With 0 it is not asked to.
	DrainTimeout time.Duration
}

// Process is an Envoy that is serving.
type Process struct {
	cmd    *exec.Cmd
	cancel context.CancelFunc
	ended  chan struct{}
	drain  *drain.Pair

	serving       atomic.Bool // Start has succeeded.
	stopRequested atomic.Bool // Envoy has been told to stop.
}

// Start runs Envoy and returns once every listener accepts connections. Envoy drains and stops when ctx ends,
// and is killed if this process dies.
func Start(ctx context.Context, options Options) (*Process, error) {
	folder, err := newPrivateFolder()
	if err != nil {
		return nil, err
	}
	// Once Envoy is serving, neither process needs the folder. Removing it now means that even SIGKILL leaves nothing behind.
	defer folder.remove()
	if err := folder.write(options.Config); err != nil {
		return nil, err
	}

	pair, err := drain.NewPair()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	log := &startupLog{out: options.Log}
	p := &Process{cmd: command(ctx, options, folder, pair, log), cancel: cancel, ended: make(chan struct{}), drain: pair}
	p.cmd.Cancel = func() error { return p.terminate(options.DrainTimeout, log) }
	if err := p.launch(); err != nil {
		cancel()
		return nil, err
	}
	if err := p.awaitReady(ctx, folder, options); err != nil {
		p.Stop()
		return nil, p.startError(err, log.buffered(), options)
	}
	p.serving.Store(true)
	log.release()
	return p, nil
}

func command(ctx context.Context, options Options, folder *privateFolder, pair *drain.Pair, log io.Writer) *exec.Cmd {
	cmd := exec.CommandContext(ctx, options.Path, folder.args()...)
	cmd.Args = append(cmd.Args,
		"--disable-hot-restart", // Its shared memory and socket allow only one Envoy on a host.
		"--log-level", cmp.Or(options.LogLevel, "warn"),
		"--log-format", logFormat,
	)
	if options.Workers > 0 {
		cmd.Args = append(cmd.Args, "--concurrency", strconv.Itoa(options.Workers))
	}
	withheld := map[string]bool{}
	for _, name := range options.Withheld {
		withheld[name] = true
	}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return withheld[name]
	})
	cmd.Env = append(cmd.Env, fmt.Sprint(drain.Variable, "=", drainFD))
	cmd.ExtraFiles = []*os.File{folder.dir, pair.Module}
	if options.Socket != nil {
		cmd.ExtraFiles = append(cmd.ExtraFiles, options.Socket.file)
	}
	cmd.Stdout, cmd.Stderr = log, log
	// In its own process group Envoy does not get the terminal's Ctrl-C, so its exit is not mistaken for a crash.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	cmd.WaitDelay = stopTimeout
	return cmd
}

// terminate lets the module drain first, since Envoy itself closes every connection at once.
func (p *Process) terminate(timeout time.Duration, log io.Writer) error {
	if timeout > 0 && p.serving.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		err := p.drain.Request(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			fmt.Fprintf(log, "headgate: warning: the gateway has not drained after %v, so its remaining connections are closed\n", timeout)
		} else if err != nil {
			return p.cmd.Process.Kill() // The module's end of the socket closes only when Envoy is dying.
		}
	}
	p.stopRequested.Store(true)
	return p.cmd.Process.Signal(syscall.SIGTERM)
}

func (p *Process) launch() error {
	started := make(chan error)
	go func() {
		defer p.drain.Close()
		// The kernel sends Pdeathsig when the thread that forked ends, so that thread must outlive Envoy.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		_ = p.drain.Module.Close() // Envoy has its own copy.
		started <- err
		if err != nil {
			return
		}
		_ = p.cmd.Wait() // ProcessState says how it ended.
		close(p.ended)
	}()
	return <-started
}

var errEndedEarly = errors.New("it ended")

func (p *Process) awaitReady(ctx context.Context, folder *privateFolder, options Options) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("it was not ready after %v", startTimeout))
	defer cancel()
	for {
		ready, err := folder.ready(ctx, options.SkipListenerWait)
		if ready && options.Ready != nil {
			ready, err = options.Ready()
		}
		if ready || err != nil {
			return err
		}
		select {
		case <-p.ended:
			return cmp.Or(context.Cause(ctx), errEndedEarly)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

func (p *Process) startError(cause error, output string, options Options) error {
	// If the cause has the reason, or Envoy printed it last, then Envoy's log lines only repeat it.
	reasonKnown := errors.Is(cause, ErrRefused)
	if errors.Is(cause, errEndedEarly) {
		cause = errors.New(p.cmd.ProcessState.String())
		reasonKnown = p.cmd.ProcessState.ExitCode() == 1
	}
	if reasonKnown && options.LogLevel == "" {
		output = withoutEnvoyLog(output)
	}
	return fmt.Errorf("the gateway's Envoy did not start (%w)%s", cause, explainFailure(cause, output))
}

// PID is Envoy's process id.
func (p *Process) PID() int {
	return p.cmd.Process.Pid
}

// Wait returns when Envoy has ended: nil if it was told to stop, and otherwise an error that is ErrDied.
func (p *Process) Wait() error {
	<-p.ended
	p.cancel()
	if p.stopRequested.Load() {
		return nil
	}
	return fmt.Errorf("%w (%s)", ErrDied, p.cmd.ProcessState)
}

// Stop ends Envoy and waits until it has gone.
func (p *Process) Stop() {
	p.cancel()
	<-p.ended
}
