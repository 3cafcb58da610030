package avro

import (
	"strconv"
	"time"
)

const (
	reasonDate           = "not a date such as 2024-02-29"
	reasonTime           = "not a time such as 13:45:30.250"
	reasonTimestamp      = "not a timestamp with an offset, such as 2024-02-29T13:45:30Z"
	reasonLocalTimestamp = "not a timestamp without an offset, such as 2024-02-29T13:45:30"
	reasonTooFine        = "the time is finer than its type keeps"
)

const (
	secondsPerDay = 24 * 60 * 60

	// The days of 0000-01-01 and 9999-12-31, between which RFC 3339 can write a date.
	firstDay = -719528
	lastDay  = 2932896
)

// appendTemporalText appends a date, a time or a timestamp as a JSON string or, beyond RFC 3339's years, a number.
func appendTemporalText(dst []byte, n *node, v int64) []byte {
	seconds, fraction := floorDivide(v, powersOfTen[n.scale])
	day, second := floorDivide(seconds, secondsPerDay)
	if n.kind == kindDate {
		day = v
	}
	if day < firstDay || day > lastDay || n.kind == kindTime && day != 0 {
		return strconv.AppendInt(dst, v, 10)
	}
	dst = append(dst, '"')
	switch n.kind {
	case kindDate:
		dst = appendDate(dst, day)
	case kindTime:
		dst = appendClock(dst, uint(second), uint(fraction), n.scale)
	default:
		dst = appendClock(append(appendDate(dst, day), 'T'), uint(second), uint(fraction), n.scale)
	}
	if n.kind == kindTimestamp {
		dst = append(dst, 'Z')
	}
	return append(dst, '"')
}

func floorDivide(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func appendDate(dst []byte, day int64) []byte {
	y, m, d := time.Unix(day*secondsPerDay, 0).UTC().Date()
	dst = appendPair(appendPair(dst, uint(y)/100), uint(y)%100)
	return appendPair(append(appendPair(append(dst, '-'), uint(m)), '-'), uint(d))
}

func appendClock(dst []byte, second, fraction uint, scale int) []byte {
	dst = append(appendPair(dst, second/3600), ':')
	dst = append(appendPair(dst, second/60%60), ':')
	dst = append(appendPair(dst, second%60), '.')
	dst = append(dst, zeros[:scale]...)
	for i := len(dst) - 1; fraction > 0; i, fraction = i-1, fraction/10 {
		dst[i] += byte(fraction % 10)
	}
	return dst
}

func appendPair(dst []byte, v uint) []byte { return append(dst, '0'+byte(v/10), '0'+byte(v%10)) }

// parseTemporal reads the text of a date, a time or a timestamp, or returns the reason why it cannot. Unlike time.Parse it
// allocates nothing, and rejects digits that would be lost.
func parseTemporal(n *node, text []byte) (v int64, reason string) {
	s := timeScanner{rest: text}
	var seconds, fraction int64
	switch n.kind {
	case kindDate:
		seconds, reason = s.date(), reasonDate
	case kindTime:
		seconds, reason = s.clock(), reasonTime
		fraction = s.fraction(n.scale)
	default:
		seconds, reason = s.date()*secondsPerDay, reasonLocalTimestamp
		s.require(s.accept('T') || s.accept('t') || s.accept(' '))
		seconds += s.clock()
		fraction = s.fraction(n.scale)
	}
	if n.kind == kindTimestamp {
		seconds, reason = seconds-s.offset(), reasonTimestamp
	}
	switch {
	case s.bad || len(s.rest) > 0:
		return 0, reason
	case s.tooFine:
		return 0, reasonTooFine
	}
	unit := powersOfTen[n.scale]
	// Only nanoseconds can overflow. The sum may come back into range after the product has left it.
	v = seconds*unit + fraction
	if n.scale == 9 {
		if whole, _ := floorDivide(v, 1e9); whole != seconds {
			return 0, reasonRange
		}
	}
	return v, ""
}

type timeScanner struct {
	rest    []byte
	bad     bool
	tooFine bool
}

func (s *timeScanner) require(ok bool) { s.bad = s.bad || !ok }

func (s *timeScanner) accept(c byte) bool {
	if at(s.rest, 0) != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// pair reads two digits.
func (s *timeScanner) pair(highest int64) int64 {
	if len(s.rest) < 2 || !isDigit(s.rest[0]) || !isDigit(s.rest[1]) {
		s.bad = true
		return 0
	}
	v := int64(s.rest[0]-'0')*10 + int64(s.rest[1]-'0')
	s.rest = s.rest[2:]
	s.require(v <= highest)
	return v
}

// date returns days since 1970.
func (s *timeScanner) date() int64 {
	year := s.pair(99) * 100
	year += s.pair(99)
	s.require(s.accept('-'))
	month := s.pair(12)
	s.require(s.accept('-'))
	day := s.pair(31)
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	s.require(month > 0 && day > 0 && (day <= 28 || t.Day() == int(day)))
	return t.Unix() / secondsPerDay
}

// clock returns seconds since midnight.
func (s *timeScanner) clock() int64 {
	hour := s.pair(23)
	s.require(s.accept(':'))
	minute := s.pair(59)
	s.require(s.accept(':'))
	return hour*3600 + minute*60 + s.pair(59)
}

// fraction reads any digits after the point, in units of 10^-scale.
func (s *timeScanner) fraction(scale int) int64 {
	if !s.accept('.') {
		return 0
	}
	end := skipDigits(s.rest, 0)
	if end < 0 {
		s.bad = true
		return 0
	}
	kept := min(end, scale)
	for _, c := range s.rest[kept:end] {
		s.tooFine = s.tooFine || c != '0'
	}
	v := int64(digitsValue(s.rest[:kept])) * powersOfTen[scale-kept]
	s.rest = s.rest[end:]
	return v
}

// offset returns seconds east of UTC. In addition to RFC 3339 it accepts " +0900", which strftime and Ruby write.
func (s *timeScanner) offset() int64 {
	if s.accept('Z') || s.accept('z') {
		return 0
	}
	s.accept(' ')
	west := s.accept('-')
	s.require(west || s.accept('+'))
	seconds := s.pair(23) * 3600
	s.accept(':')
	seconds += s.pair(59) * 60
	if west {
		return -seconds
	}
	return seconds
}
