package metrics

import "github.com/prometheus/client_golang/prometheus"

// family is one metric. Every label's values come from the code or the policy.
type family struct {
	name   string
	kind   prometheus.ValueType
	labels []string
	desc   *prometheus.Desc
}

// families lists them all, in the order of the manual.
var families []*family

func define(kind prometheus.ValueType, name, help string, labels ...string) *family {
	f := &family{name: "headgate_" + name, kind: kind, labels: labels}
	f.desc = prometheus.NewDesc(f.name, help, labels, nil)
	families = append(families, f)
	return f
}

const (
	counter = prometheus.CounterValue
	gauge   = prometheus.GaugeValue

	listener     = "listener"
	subscription = "subscription"
	virtualTopic = "virtual_topic"
	direction    = "direction"
	reason       = "reason"
)

var (
	messages  = define(counter, "messages_total", "Records carried.", subscription, virtualTopic, direction)
	bytes     = define(counter, "bytes_total", "Bytes of record batches carried.", subscription, virtualTopic, direction)
	throttled = define(counter, "throttled_seconds_total", "Time that requests waited for a quota.", subscription, virtualTopic, direction)

	droppedFields = define(counter, "dropped_fields_total", "Fields of produced JSON that the schema lacks.", subscription, virtualTopic)
	unencoded     = define(counter, "unencoded_records_total", "Records that went to Kafka as JSON, because they did not fit the schema.", subscription, virtualTopic)
	withheld      = define(counter, "withheld_records_total", "Records sent to consumers without their values.", subscription, virtualTopic)
	schemaUp      = define(gauge, "schema_up", "1 while a topic's schema and redactions follow their registry, else 0.", listener, virtualTopic, direction)

	authentications   = define(counter, "sign_ins_total", "Authentications that succeeded.", listener, subscription)
	failures          = define(counter, "sign_in_failures_total", "Authentications that failed.", listener, subscription, reason)
	slowed            = define(counter, "sign_ins_slowed_total", "Authentications that were delayed.", listener, subscription, reason)
	locks             = define(counter, "locks_total", "Locks begun.", listener, subscription)
	refusals          = define(counter, "refusals_total", "Requests refused, in whole or in part.", listener, subscription, virtualTopic, reason)
	throttledRequests = define(counter, "throttled_requests_total", "Requests that waited for a budget.", listener, subscription, reason)
	closes            = define(counter, "closes_total", "Connections closed.", listener, subscription, "event", reason)

	connections   = define(gauge, "connections", "Authenticated connections.", listener, subscription)
	handshakes    = define(gauge, "handshaking_connections", "Connections that have not authenticated yet.")
	delayedCloses = define(gauge, "held_connections", "Connections that wait out the close delay.")
	slotsTaken    = define(gauge, "open_connections", "Connections of every kind that count against the capacity.")
	slotCapacity  = define(gauge, "connection_capacity", "The most connections that Envoy takes.")
	locked        = define(gauge, "locked_usernames", "Usernames that exist and are locked.")
	memory        = define(gauge, "frame_memory_bytes", "Memory for requests that are kept whole or wait, and for answers that clients have yet to read.", "frames")
	stored        = define(gauge, "stored_ratio", "How much of a budget for state in the brokers is used.", subscription, "budget")
	ready         = define(gauge, "ready", "1 while the gateway is ready, else 0.")
	cutOff        = define(gauge, "cut_off", "1 while the gateway has control planes and reaches none, else 0.")

	panics        = define(counter, "panics_total", "Panics that the gateway has recovered from.")
	auditFailures = define(counter, "audit_write_failures_total", "Writes to the audit log that failed.")
)
