package avro

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// ErrTooLarge says that the result would be longer than the caller's limit.
var ErrTooLarge = errors.New("the result is larger than the limit")

// An Error says what is wrong with a value. Its text quotes none of it.
type Error struct {
	// Path is the place, as in $.cards[2].number. Keys that the value's author chose are clipped and quoted there, and
	// are * in keyless.
	Path, keyless string
	Reason        string
	// Discarded is how many bytes of output had been made by then, for callers that bound their work.
	Discarded int
}

func (e *Error) Error() string { return e.keyless + ": " + e.Reason }

// ForAuthor is err's text with the value's own keys, which only the one who wrote them may be shown.
func ForAuthor(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Path + ": " + e.Reason
	}
	return err.Error()
}

const (
	reasonTruncated  = "the value ends too soon"
	reasonTrailing   = "bytes follow the value"
	reasonVarint     = "a number is longer than its type allows"
	reasonBoolean    = "a boolean is neither 0 nor 1"
	reasonRange      = "the number is out of range"
	reasonLength     = "a length is negative"
	reasonUTF8       = "the text is not UTF-8"
	reasonSymbol     = "not a symbol of the enum"
	reasonBranch     = "not a branch of the union"
	reasonBlockSize  = "a block's size does not match its items"
	reasonDepth      = "nested too deeply"
	reasonEmptyItems = "too many items that take no bytes"
	reasonUUID       = "not a UUID"
	reasonPrecision  = "more digits than the decimal's precision"
	reasonNoDigits   = "a decimal has no bytes"
	reasonTooLarge   = "too large"
)

// ceiling returns the length that dst may reach.
func ceiling(dst []byte, limit int) int { return len(dst) + min(limit, math.MaxInt-len(dst)) }

// failed is the position that a walker returns after it has noted a fault.
const failed = -1

// A fault is why a walk stopped. The place is gathered as the walk unwinds, so that success pays nothing for it.
type fault struct {
	reason string
	trail  []place // Innermost first.
	// discarded is set by the walks whose output can be far longer than their input.
	discarded int
}

// A place is one step into a value: a field if it has a name, an item if index is not negative, or else a key.
type place struct {
	name  string
	key   []byte
	index int
}

func (f *fault) fail(reason string) int {
	f.reason, f.trail = reason, f.trail[:0]
	return failed
}

func (f *fault) inField(name string) int { return f.in(place{name: name}) }
func (f *fault) inItem(index int) int    { return f.in(place{index: index}) }
func (f *fault) inKey(key []byte) int    { return f.in(place{key: key, index: -1}) }

func (f *fault) in(p place) int {
	f.trail = append(f.trail, p)
	return failed
}

// hideKeys takes the keys out of the place. They may be part of what a redaction hides, and in a damaged value any
// bytes may pass for a key.
func (f *fault) hideKeys() (found bool) {
	for i, p := range f.trail {
		if p.index < 0 {
			f.trail[i], found = place{name: "*"}, true
		}
	}
	return found
}

const (
	longestKey  = 32  // The bytes of a key that a path shows.
	longestPath = 256 // The bytes after which a path leaves out its further steps.
)

func (f *fault) err() error {
	if f.reason == reasonTooLarge {
		return ErrTooLarge
	}
	e := &Error{Path: f.path(), Reason: f.reason, Discarded: f.discarded}
	e.keyless = e.Path
	if f.hideKeys() {
		e.keyless = f.path()
	}
	return e
}

func (f *fault) path() string {
	var path strings.Builder
	path.WriteByte('$')
	for _, p := range slices.Backward(f.trail) {
		if path.Len() > longestPath {
			path.WriteString("...")
			break
		}
		path.WriteString(p.String())
	}
	return path.String()
}

func (p place) String() string {
	switch {
	case p.name != "":
		return "." + p.name
	case p.index >= 0:
		return "[" + strconv.Itoa(p.index) + "]"
	case len(p.key) > longestKey:
		return "[" + strconv.QuoteToASCII(strings.ToValidUTF8(string(p.key[:longestKey]), "")+"...") + "]"
	}
	return "[" + strconv.QuoteToASCII(string(p.key)) + "]"
}
