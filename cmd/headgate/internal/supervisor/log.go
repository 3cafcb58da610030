package supervisor

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

// logFormat makes Envoy's lines read like the module's, which share its stderr. %j escapes the message.
const (
	logFormat = `time=%Y-%m-%dT%T.%e%z level=%l msg="%j"` + logMark
	logMark   = " source=envoy"
)

// startupLog buffers Envoy's output while it starts, so that a failed start is reported once, in its error.
type startupLog struct {
	out io.Writer

	mu       sync.Mutex
	buffer   bytes.Buffer
	released bool
}

// Write never fails: a full disk must not close Envoy's stderr.
func (l *startupLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.released {
		return l.buffer.Write(p)
	}
	_, _ = l.out.Write(p)
	return len(p), nil
}

func (l *startupLog) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.released = true
	_, _ = l.buffer.WriteTo(l.out)
}

func (l *startupLog) buffered() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.String()
}

func withoutEnvoyLog(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if !strings.HasSuffix(line, logMark+"\n") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

const portTaken = "Another program has that port, perhaps another gateway. Stop it, or change the listener's bind or ports."

// advice maps Envoy's messages to fixes, for the failures that an operator can correct.
var advice = []struct{ symptom, fix string }{
	{"Address already in use", portTaken},
	{"cannot listen() errno=98", portTaken},
	{"Cannot assign requested address", "This host does not have that address. Change the listener's bind."},
	{"': Permission denied", "Ports below 1024 need CAP_NET_BIND_SERVICE. Grant it, or change the listener's bind."},
	{"Failed to load dynamic module", "Envoy cannot use that file. `make build` makes the module for this host."},
	{"Failed to initialize dynamic module", "The module refused the listener's policy, for the reason above."},
}

// explainFailure indents the output of a failed start, and adds what to do about it.
func explainFailure(cause error, output string) string {
	var text strings.Builder
	for line := range strings.Lines(output) {
		text.WriteString("\n  " + strings.TrimRight(line, "\n"))
	}
	for _, known := range advice {
		if strings.Contains(cause.Error()+output, known.symptom) {
			return text.String() + "\n" + known.fix
		}
	}
	return text.String()
}
