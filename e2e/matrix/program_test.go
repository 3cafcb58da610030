//go:build e2e

package matrix

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

// A program is a small application of one client library. All of them, in e2e/clients/matrix, take the same commands:
//
//	version                    prints the library's version
//	produce TOPIC CODEC        writes a record for each line of standard input; an empty CODEC is the library's default
//	consume TOPIC GROUP COUNT  prints COUNT records, from the group's commit or else from the start, and commits
//
// BOOTSTRAP, CA_FILE, MECHANISM, USERNAME and PASSWORD come in the environment. An error that the library hands to
// the application goes to standard error after "failed: ".
type program struct {
	argv, env []string
	timeout   time.Duration
}

var (
	failureLine = regexp.MustCompile(`(?m)^failed: .*`)
	errSilent   = errors.New("the program reported nothing and did not end")
)

// output is what a program printed.
type output struct {
	lines []string
	// span is the time from the first line to the last.
	span time.Duration
}

func (p program) produce(t *testing.T, topic, codec string, values []string) error {
	_, err := p.run(t, values, "produce", topic, codec)
	return err
}

func (p program) consume(t *testing.T, topic string, count int) (output, error) {
	return p.run(t, nil, "consume", topic, groupOf(topic), strconv.Itoa(count))
}

func groupOf(topic string) string { return topic + "-readers" }

// run's error holds what the library told the application, and none of its log.
func (p program) run(t *testing.T, input []string, args ...string) (output, error) {
	var log strings.Builder
	cmd := testbed.Command(append(append([]string{}, p.argv...), args...)...)
	cmd.Env = append(os.Environ(), p.env...)
	cmd.Stdin = strings.NewReader(strings.Join(input, "\n") + "\n")
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	testbed.Must(t, err)
	testbed.Must(t, cmd.Start())
	deadline := time.AfterFunc(p.timeout, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })

	var printed output
	var first time.Time
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if first.IsZero() {
			first = time.Now()
		}
		printed.lines = append(printed.lines, lines.Text())
		printed.span = time.Since(first)
	}
	err = cmd.Wait()
	inTime := deadline.Stop()
	if err == nil {
		return printed, nil
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%q printed %d lines, and its log ends:\n%s", args, len(printed.lines), testbed.Tail(log.String()))
		}
	})
	switch reported := failureLine.FindAllString(log.String(), 10); {
	case reported != nil:
		return printed, errors.New(strings.Join(reported, "\n"))
	case !inTime:
		return printed, errSilent
	default:
		return printed, fmt.Errorf("the program crashed: %w", err)
	}
}
