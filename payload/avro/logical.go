package avro

// temporalTypes are the logical types of dates and times, with their underlying types.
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

// A logicalType holds the attributes that declare a logical type.
type logicalType struct {
	name             string
	precision, scale int
}

func (p *parser) logicalType(i int) (l logicalType) {
	l.name, _ = p.stringAttribute(i, "logicalType")
	precision, hasPrecision := p.intAttribute(i, "precision")
	scale, hasScale := p.intAttribute(i, "scale")
	if hasPrecision && (hasScale || p.attribute(i, "scale") == absent) {
		l.precision, l.scale = precision, scale
	}
	return l
}

// applyLogicalType refines n, which is of the type on. As the specification asks, a logical type that is unknown,
// misplaced or invalid is ignored.
func (n *node) applyLogicalType(on string, l logicalType) {
	temporal, isTemporal := temporalTypes[l.name]
	switch {
	case isTemporal && temporal.on == on:
		n.kind, n.scale, n.label = temporal.kind, temporal.scale, l.name
		if n.kind == kindTime {
			n.min, n.max = 0, secondsPerDay*powersOfTen[n.scale]-1
		}
	case l.name == "uuid" && (n.kind == kindString || n.fixed && n.size == uuidSize):
		n.kind, n.label = kindUUID, l.name
	case l.name == "decimal" && n.kind == kindBytes && l.precision > 0 && 0 <= l.scale && l.scale <= min(l.precision, MaxDecimalDigits):
		n.makeDecimal(l.precision, l.scale)
	}
}
