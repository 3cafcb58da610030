// Package reason gives an error the reason under which the audit log and the metrics count it.
package reason

import (
	"errors"
	"fmt"
)

type reasoned struct {
	reason string
	error
}

func (r *reasoned) Unwrap() error { return r.error }

// Errorf is [fmt.Errorf] with a reason, which must be one of a fixed set of words.
func Errorf(reason, format string, args ...any) error {
	return Wrap(reason, fmt.Errorf(format, args...))
}

// Wrap gives err a reason.
func Wrap(reason string, err error) error { return &reasoned{reason, err} }

// Of returns the reason of err, which is empty if it has none.
func Of(err error) string {
	r, found := errors.AsType[*reasoned](err)
	if !found {
		return ""
	}
	return r.reason
}
