package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Process is a program that can be stopped and started again. Its log spans all its runs.
type Process struct {
	t       T
	argv    []string
	env     []string
	logPath string

	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs a program until the test ends. The name appears in failure messages.
func Start(t T, name string, argv ...string) *Process {
	t.Helper()
	return start(t, name, nil, argv...)
}

// start runs argv with env added to the environment. The name appears in failure messages.
func start(t T, name string, env []string, argv ...string) *Process {
	t.Helper()
	p := &Process{t: t, argv: argv, env: env, logPath: filepath.Join(t.TempDir(), "log")}
	p.start()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", name, Tail(p.Log()))
		}
	})
	return p
}

func (p *Process) start() {
	p.t.Helper()
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	Must(p.t, err)
	defer log.Close()

	cmd := Command(p.argv...)
	cmd.Env = append(os.Environ(), p.env...)
	cmd.Stdout, cmd.Stderr = log, log
	Must(p.t, cmd.Start())

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	p.cmd, p.exited = cmd, exited
}

// Command prepares a program that has a process group of its own and never outlives the test binary.
func Command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// AllowOpenFiles lets this process, and each that it starts from now on, have at least that many files open.
func AllowOpenFiles(t T, files uint64) {
	t.Helper()
	var limit syscall.Rlimit
	Must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	if limit.Max < files {
		t.Fatalf("this needs %d open files, and ulimit -Hn allows %d", files, limit.Max)
	}
	// Go raises the limit for itself, but hands children the old one until it is set explicitly.
	limit.Cur = limit.Max
	Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
}

// Output runs a program to its end and returns what it wrote to standard output.
func Output(t T, argv ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := Command(argv...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", strings.Join(argv, " "), err, stdout, &stderr)
	}
	return string(stdout)
}

// Stop asks the program to end, and waits until it has.
func (p *Process) Stop() {
	p.t.Helper()
	Must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	select {
	case <-p.exited:
	case <-time.After(Timeout):
		p.t.Fatalf("%s ignored SIGTERM", p.argv[0])
	}
}

// Kill ends the program and its children at once.
func (p *Process) Kill() {
	if p.Running() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		<-p.exited
	}
}

// StartAgain starts a program again after it has exited. It does not wait.
func (p *Process) StartAgain() { p.start() }

// Running reports whether the process is still running.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// await is Eventually, but gives up as soon as the program exits.
func (p *Process) await(check func() error) {
	p.t.Helper()
	Eventually(p.t, func() error {
		p.t.Helper()
		if !p.Running() {
			p.t.Fatalf("%s has ended: %v", p.argv[0], p.cmd.ProcessState)
		}
		return check()
	})
}

func (p *Process) awaitListening(addresses ...string) {
	p.t.Helper()
	for _, address := range addresses {
		p.await(func() error { return accepts(address) })
	}
}

// Log returns all that the program has written.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Tail returns as much of a log as a failed test should show.
func Tail(log string) string {
	const shown = 30
	lines := strings.SplitAfter(log, "\n")
	return strings.Join(lines[max(0, len(lines)-shown):], "")
}

// AwaitLog waits for a line of the log that matches the regular expression.
func (p *Process) AwaitLog(pattern string) {
	p.t.Helper()
	line := regexp.MustCompile(pattern)
	p.await(func() error {
		if !line.MatchString(p.Log()) {
			return fmt.Errorf("no line of the log matches %s", pattern)
		}
		return nil
	})
}

// PID returns the process id of the current run.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// CPU returns the processor time that all threads of the process have used, in user and kernel mode, to the nanosecond.
func (p *Process) CPU() time.Duration {
	p.t.Helper()
	// This is how clock_getcpuclockid(3) makes a process's clock id on Linux.
	const schedulerClock = 2
	clock := int32(^p.cmd.Process.Pid<<3 | schedulerClock)
	var used unix.Timespec
	Must(p.t, unix.ClockGettime(clock, &used))
	return time.Duration(used.Nano())
}

// Memory returns the process's resident bytes.
func (p *Process) Memory() int {
	p.t.Helper()
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.cmd.Process.Pid))
	Must(p.t, err)
	var total, resident int
	_, err = fmt.Sscan(string(statm), &total, &resident)
	Must(p.t, err)
	return resident * os.Getpagesize()
}

// PeakMemory returns the most resident bytes that the current run has had.
func (p *Process) PeakMemory() int {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	Must(p.t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	_, err = fmt.Sscan(line, &kibibytes)
	Must(p.t, err)
	return kibibytes << 10
}
