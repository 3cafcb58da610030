package policy

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headgate/headgate/api"
)

// Setting describes one numeric setting under security.
type Setting struct {
	Section, Field string
	// Variable is IBM's environment variable for it, if there is one.
	Variable string

	lowest, highest int64
	// canDisable says that -1 switches the setting off.
	canDisable bool
}

const (
	tenMinutesMs = 600_000
	maxCount     = math.MaxInt32
	// maxAmount is for bytes and milliseconds. It is low enough that sums do not overflow.
	maxAmount = 1 << 40
)

// Settings lists every setting under security.
var Settings = append([]Setting{
	{"connection", "closeDelayMs", "CONNECTION_CLOSE_DELAY_MS", 0, tenMinutesMs, false},
	{"connection", "closeJitterMs", "CONNECTION_CLOSE_JITTER_MS", 0, tenMinutesMs, false},
	{"connection", "perSubLimit", "MAX_CONNECTIONS_PER_SUBSCRIPTION", 1, maxCount, true},
	{"connection", "perAddressLimit", "", 1, maxCount, true},
	{"connection", "churnBudget", "", 0, maxCount, true},
	{"connection", "totalLimit", "", 1, maxCount, true},
	{"connection", "unauthenticatedBrokerLimit", "", 1, maxCount, true},
	{"authentication", "maxRetries", "AUTHN_MAX_RETRIES", 0, maxCount, true},
	{"authentication", "retryBackoffMs", "AUTHN_BACKOFF_DELAY_INCREMENT_MILLIS", 0, tenMinutesMs, false},
	{"authentication", "lockoutPeriod", "AUTHN_LOCKOUT_PERIOD_SECONDS", 0, maxCount, true},
	{"request", "maxSizeBytes", "KAFKA_MAX_MESSAGE_LENGTH", 1, MaxRequestSize, true},
	{"request", "maxWaitMs", "", 1, maxCount, true},
	{"request", "maxExpandedBytes", "", 1 << 20, maxCount, true},
	{"request", "inspectOneIn", "", 1, maxCount, true},
	{"broker", "maxConsumerGroups", "", 0, maxCount, true},
	{"broker", "maxTransactionalIds", "", 0, maxCount, true},
	{"broker", "producerIdsPerMinute", "", 1, maxCount, true},
	{"broker", "maxTransactionTimeoutMs", "", 1, maxCount, false},
	{"broker", "segmentMs", "", 1000, maxAmount, false},
}, budgetSettings()...)

func (s Setting) String() string { return s.Section + "." + s.Field }

func (s Setting) fields() (section, field protoreflect.FieldDescriptor) {
	section = (*api.Security)(nil).ProtoReflect().Descriptor().Fields().ByJSONName(s.Section)
	return section, section.Message().Fields().ByJSONName(s.Field)
}

// In returns the setting's value in spec, or its default, and whether spec sets it.
func (s Setting) In(spec *api.Security) (value int64, written bool) {
	section, field := s.fields()
	values := spec.ProtoReflect().Get(section).Message()
	return values.Get(field).Int(), values.Has(field)
}

// Range returns the values that the setting may have. If canDisable is true, -1 is allowed too and means off.
func (s Setting) Range() (lowest, highest int64, canDisable bool) {
	return s.lowest, s.highest, s.canDisable
}

func (s Setting) check(value int64) error {
	switch {
	case s.lowest <= value && value <= s.highest || s.canDisable && value == -1:
		return nil
	case s.canDisable:
		return fmt.Errorf("must be from %d to %d, or -1 for off", s.lowest, s.highest)
	}
	return fmt.Errorf("must be from %d to %d", s.lowest, s.highest)
}

// Overrides returns the settings that environment variables set. An empty variable counts as not set.
func Overrides(getenv func(name string) string) (*api.Security, error) {
	overrides := &api.Security{}
	var errs []error
	for _, s := range Settings {
		text := strings.TrimSpace(getenv(s.Variable))
		if text == "" {
			continue
		}
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			err = errors.New("must be a whole number, with no unit")
		} else {
			err = s.check(value)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s is %q, and %w", s.Variable, text, err))
		}
		section, field := s.fields()
		overrides.ProtoReflect().Mutable(section).Message().Set(field, protoreflect.ValueOfInt64(value))
	}
	return overrides, errors.Join(errs...)
}

// MergeSecurity merges layers of settings. A later layer overrides an earlier one field by field. Any layer may be nil.
func MergeSecurity(layers ...*api.Security) *api.Security {
	merged := &api.Security{}
	for _, layer := range layers {
		proto.Merge(merged, layer)
	}
	return merged
}
