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
	// Path locates the error, as in $.cards[2].number. Keys that the value's author chose are truncated and quoted in Path, and
	// replaced by * in pathWithoutKeys.
	Path, pathWithoutKeys string
	Reason                string
	// Discarded is how many bytes of output were written before the error, for callers that limit their work.
	Discarded int
}

func (e *Error) Error() string { return e.pathWithoutKeys + ": " + e.Reason }

// ForAuthor returns err's text including the value's own keys. Show it only to the client that wrote the value.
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

// maxOutputLen returns the length that dst may reach, without overflow.
func maxOutputLen(dst []byte, limit int) int { return len(dst) + min(limit, math.MaxInt-len(dst)) }

// failed is the position that a method returns after it has recorded a failure.
const failed = -1

// A failure says why a walk over a value stopped. Its path is collected as the calls return, so that success costs nothing.
type failure struct {
	reason string
	trail  []pathElement // Innermost first.
	// discarded is set by the walks whose output can be far longer than their input.
	discarded int
}

// A pathElement is one step into a value: a field if it has a name, an item if index is not negative, or else a key.
type pathElement struct {
	name  string
	key   []byte
	index int
}

func (f *failure) fail(reason string) int {
	f.reason, f.trail = reason, f.trail[:0]
	return failed
}

func (f *failure) inField(name string) int { return f.in(pathElement{name: name}) }
func (f *failure) inItem(index int) int    { return f.in(pathElement{index: index}) }
func (f *failure) inKey(key []byte) int    { return f.in(pathElement{key: key, index: -1}) }

func (f *failure) in(p pathElement) int {
	f.trail = append(f.trail, p)
	return failed
}

// hideKeys replaces the keys in the path with *. They may be part of what a redaction hides, and in a corrupt value any bytes
// may be mistaken for a key.
func (f *failure) hideKeys() (found bool) {
	for i, p := range f.trail {
		if p.index < 0 {
			f.trail[i], found = pathElement{name: "*"}, true
		}
	}
	return found
}

const (
	maxKeyInPath  = 32  // The bytes of a key that a path shows.
	maxPathLength = 256 // The bytes after which a path leaves out its further steps.
)

func (f *failure) err() error {
	if f.reason == reasonTooLarge {
		return ErrTooLarge
	}
	e := &Error{Path: f.path(), Reason: f.reason, Discarded: f.discarded}
	e.pathWithoutKeys = e.Path
	if f.hideKeys() {
		e.pathWithoutKeys = f.path()
	}
	return e
}

func (f *failure) path() string {
	var path strings.Builder
	path.WriteByte('$')
	for _, p := range slices.Backward(f.trail) {
		if path.Len() > maxPathLength {
			path.WriteString("...")
			break
		}
		path.WriteString(p.String())
	}
	return path.String()
}

func (p pathElement) String() string {
	switch {
	case p.name != "":
		return "." + p.name
	case p.index >= 0:
		return "[" + strconv.Itoa(p.index) + "]"
	case len(p.key) > maxKeyInPath:
		return "[" + strconv.QuoteToASCII(strings.ToValidUTF8(string(p.key[:maxKeyInPath]), "")+"...") + "]"
	}
	return "[" + strconv.QuoteToASCII(string(p.key)) + "]"
}
