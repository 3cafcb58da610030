package avro

import (
	"fmt"

	twmb "github.com/twmb/avro"
)

// temporalTypes are the logical types of dates and times, with the types that carry them.
var temporalTypes = map[string]struct {
	on    string
	kind  kind
	scale int
}{
	"date":                   {"int", kindDate, 0},
	"time-millis":            {"int", kindTime, 3},
	"time-micros":            {"long", kindTime, 6},
	"timestamp-millis":       {"long", kindTimestamp, 3},
	"timestamp-micros":       {"long", kindTimestamp, 6},
	"timestamp-nanos":        {"long", kindTimestamp, 9},
	"local-timestamp-millis": {"long", kindLocalTimestamp, 3},
	"local-timestamp-micros": {"long", kindLocalTimestamp, 6},
	"local-timestamp-nanos":  {"long", kindLocalTimestamp, 9},
}

// applyLogicalType refines n. As the specification asks, a logical type that is unknown or misplaced is ignored.
func (n *node) applyLogicalType(s *twmb.SchemaNode) error {
	temporal, isTemporal := temporalTypes[s.LogicalType]
	switch {
	case isTemporal && temporal.on == s.Type:
		n.kind, n.scale = temporal.kind, temporal.scale
		if n.kind == kindTime {
			n.min, n.max = 0, secondsPerDay*powersOfTen[n.scale]-1
		}
	case s.LogicalType == "uuid" && (n.kind == kindString || n.fixed && n.size == uuidSize):
		n.kind = kindUUID
	case s.LogicalType == "decimal" && n.kind == kindBytes && s.Precision > 0 && 0 <= s.Scale && s.Scale <= s.Precision:
		if s.Precision > MaxDecimalDigits {
			return fmt.Errorf("a decimal has a precision of %d, and the limit is %d", s.Precision, MaxDecimalDigits)
		}
		n.makeDecimal(s.Precision, s.Scale)
		return nil
	default:
		return nil
	}
	n.label = s.LogicalType
	return nil
}
