package policy

import (
	"fmt"
	"math"

	"github.com/headgate/headgate/api"
)

// Resource is something finite that requests use, in a broker or in the gateway.
type Resource uint8

// The resources. api/security.proto says what each is.
const (
	// These are rates. Work is counted in nanoseconds.
	BrokerWork Resource = iota
	GatewayWork
	IdleFetches
	StateWrites

	// These are reserved while in use, and then released.
	InFlightBytes
	InFlightRecords
	BrokerConnections
	ShareSessions
	RequestMemory
	WaitingRequests
	AnswerMemory

	// These are stored until they expire.
	StateBytes
	ProducerStates
	LogSegments

	// Resources is the number of resources.
	Resources
)

var resources = [Resources]struct {
	setting, name string
	// unit converts the setting's value to the unit in which the resource is counted.
	unit      int
	perBroker bool
}{
	BrokerWork:        {"brokerWorkMsPerSecond", "broker_work", 1e6, true},
	GatewayWork:       {"gatewayWorkMsPerSecond", "gateway_work", 1e6, false},
	IdleFetches:       {"idleFetchesPerSecond", "idle_fetches", 1, true},
	StateWrites:       {"stateBytesPerSecond", "state_writes", 1, false},
	InFlightBytes:     {"inFlightBytes", "in_flight_bytes", 1, true},
	InFlightRecords:   {"inFlightRecords", "in_flight_records", 1, true},
	BrokerConnections: {"brokerConnections", "broker_connections", 1, true},
	ShareSessions:     {"shareSessions", "share_sessions", 1, true},
	RequestMemory:     {"requestMemoryBytes", "request_memory", 1, false},
	WaitingRequests:   {"waitingRequestBytes", "waiting_requests", 1, false},
	AnswerMemory:      {"answerMemoryBytes", "answer_memory", 1, false},
	StateBytes:        {"stateBytes", "state_bytes", 1, false},
	ProducerStates:    {"producerStates", "producer_states", 1, true},
	LogSegments:       {"logSegments", "log_segments", 1, true},
}

// String is the name in metrics, and the reason of an event about the resource.
func (r Resource) String() string { return resources[r].name }

// Setting is the resource's field under budget and totalBudget.
func (r Resource) Setting() string { return resources[r].setting }

// PerBroker reports whether each broker has a budget of its own for the resource.
func (r Resource) PerBroker() bool { return resources[r].perBroker }

// NoBudget is the amount of a budget that is switched off.
const NoBudget = math.MaxInt64 / 64

// Budget is how much of a resource one subscription may use, and how much all subscriptions may use together.
type Budget struct{ Own, Total int }

// The sections of security that hold budgets.
const ownSection, totalSection = "budget", "totalBudget"

// IsBudget reports whether the setting is the budget of a resource.
func (s Setting) IsBudget() bool { return s.Section == ownSection || s.Section == totalSection }

func (r Resource) settingIn(section string) Setting {
	return Setting{Section: section, Field: r.Setting(), lowest: 1, highest: maxAmount / int64(resources[r].unit), canDisable: true}
}

// TotalWarning returns a warning if the subscription's budget is set above the total, where it has no effect. GatewayWork is
// exempt: its total is for each worker, so the two cannot be compared.
func (r Resource) TotalWarning(spec *api.Security) string {
	own, written := r.settingIn(ownSection).In(spec)
	total, _ := r.settingIn(totalSection).In(spec)
	if r == GatewayWork || !written || total < 0 || 0 <= own && own <= total {
		return ""
	}
	return fmt.Sprintf("%s is %d, which limits each subscription too; raise it as well", r.settingIn(totalSection), total)
}

func budgetSettings() (settings []Setting) {
	for _, section := range []string{ownSection, totalSection} {
		for r := range Resources {
			settings = append(settings, r.settingIn(section))
		}
	}
	return settings
}

func compileBudgets(spec *api.Security) (budgets [Resources]Budget) {
	for r := range Resources {
		amount := func(section string) int {
			value, _ := r.settingIn(section).In(spec)
			if value < 0 {
				return NoBudget
			}
			return int(value) * resources[r].unit
		}
		budgets[r] = Budget{Own: amount(ownSection), Total: amount(totalSection)}
	}
	return budgets
}
