package hostile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Stats counts what the clients of one load have done.
type Stats struct {
	// Connections counts attempts. Sent counts requests, of which some loads send only the start.
	Connections, Authenticated, Sent, Answered atomic.Int64

	// serial makes names and IDs differ from one request to the next.
	serial atomic.Int64

	mu       sync.Mutex
	outcomes map[error]int
}

// Outcomes counts the decoded responses whose first error was this one, or with nil those that had none.
// A flood decodes only the first response on each connection.
func (t *Stats) Outcomes(outcome error) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.outcomes[outcome]
}

// Progress grows whenever a client authenticates or sends a request.
func (t *Stats) Progress() int64 { return t.Authenticated.Load() + t.Sent.Load() }

func (t *Stats) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	named := map[string]int{}
	for outcome, count := range t.outcomes {
		named[ErrorName(outcome)] = count
	}
	counts := []string{fmt.Sprintf("%d connections, %d sent, %d answered", t.Authenticated.Load(), t.Sent.Load(), t.Answered.Load())}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		counts = append(counts, fmt.Sprint(named[name], " ", name))
	}
	return strings.Join(counts, ", ")
}

func (t *Stats) record(response kmsg.Response) {
	outcome := FirstError(response)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outcomes == nil {
		t.outcomes = map[error]int{}
	}
	t.outcomes[outcome]++
}

// ErrorName shortens one of Kafka's errors to its name.
func ErrorName(err error) string {
	if err == nil {
		return "no error"
	}
	name, _, _ := strings.Cut(err.Error(), ":")
	return name
}

// FirstError returns the error of the first code in any response that is not zero.
func FirstError(response kmsg.Response) error {
	return kerr.ErrorForCode(firstCode(reflect.ValueOf(response).Elem()))
}

func firstCode(v reflect.Value) (code int16) {
	switch {
	case v.Kind() == reflect.Struct:
		if field := v.FieldByName("ErrorCode"); field.IsValid() {
			code = int16(field.Int())
		}
		for i := 0; code == 0 && i < v.NumField(); i++ {
			code = firstCode(v.Field(i))
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for i := 0; code == 0 && i < v.Len(); i++ {
			code = firstCode(v.Index(i))
		}
	}
	return code
}
