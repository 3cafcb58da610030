package policy

import (
	"math"
	"time"

	"github.com/headgate/headgate/api"
)

// MaxRequestSize is Kafka's own default for socket.request.max.bytes, and the most that a listener can allow.
const MaxRequestSize = 100 << 20

// Unlimited is the value of a limit that is switched off.
const Unlimited = math.MaxInt32

// Security is a listener's restrictions. api/security.proto says what each means.
type Security struct {
	CloseDelay, CloseJitter                   time.Duration
	PerSubscription, PerAddress, ChurnBudget  int
	TotalConnections, UnauthenticatedAtBroker int

	// MaxRetries is Unlimited when lockouts are off.
	MaxRetries            int
	RetryBackoff, Lockout time.Duration

	MaxRequestSize, MaxExpanded, InspectOneIn int
	MaxWait                                   time.Duration

	MaxConsumerGroups, MaxTransactionalIDs, ProducerIDsPerMinute int
	MaxTransactionTimeout, SegmentSpan                           time.Duration

	Budgets [Resources]Budget
}

func compileSecurity(spec *api.Security, at location) Security {
	for _, setting := range Settings {
		value, _ := setting.In(spec)
		if err := setting.check(value); err != nil {
			at.at(setting.Section, setting.Field).report("%s %v", setting.Field, err)
		}
	}
	count := func(value int64) int {
		if value < 0 {
			return Unlimited
		}
		return int(value)
	}
	milliseconds := func(value int64) time.Duration { return time.Duration(value) * time.Millisecond }
	connection, authentication, broker := spec.GetConnection(), spec.GetAuthentication(), spec.GetBroker()
	s := Security{
		CloseDelay:              milliseconds(connection.GetCloseDelayMs()),
		CloseJitter:             milliseconds(connection.GetCloseJitterMs()),
		PerSubscription:         count(connection.GetPerSubLimit()),
		PerAddress:              count(connection.GetPerAddressLimit()),
		ChurnBudget:             count(connection.GetChurnBudget()),
		TotalConnections:        count(connection.GetTotalLimit()),
		UnauthenticatedAtBroker: count(connection.GetUnauthenticatedBrokerLimit()),
		MaxRetries:              Unlimited,
		RetryBackoff:            milliseconds(authentication.GetRetryBackoffMs()),
		MaxRequestSize:          min(count(spec.GetRequest().GetMaxSizeBytes()), MaxRequestSize),
		MaxExpanded:             count(spec.GetRequest().GetMaxExpandedBytes()),
		InspectOneIn:            count(spec.GetRequest().GetInspectOneIn()),
		MaxWait:                 milliseconds(int64(count(spec.GetRequest().GetMaxWaitMs()))),
		MaxConsumerGroups:       count(broker.GetMaxConsumerGroups()),
		MaxTransactionalIDs:     count(broker.GetMaxTransactionalIds()),
		ProducerIDsPerMinute:    count(broker.GetProducerIdsPerMinute()),
		MaxTransactionTimeout:   milliseconds(broker.GetMaxTransactionTimeoutMs()),
		SegmentSpan:             milliseconds(broker.GetSegmentMs()),
		Budgets:                 compileBudgets(spec),
	}
	if period := authentication.GetLockoutPeriod(); period > 0 {
		s.MaxRetries = count(authentication.GetMaxRetries())
		s.Lockout = time.Duration(period) * time.Second
	}
	return s
}

// LockoutWarning returns a warning if the settings appear to lock out usernames, but do not.
func LockoutWarning(spec *api.Security) string {
	if a := spec.GetAuthentication(); a.GetMaxRetries() >= 0 && a.GetLockoutPeriod() <= 0 {
		return "maxRetries is set without a lockoutPeriod, so nothing locks (IBM's later docs read -1 as for ever); set lockoutPeriod in seconds"
	}
	return ""
}
