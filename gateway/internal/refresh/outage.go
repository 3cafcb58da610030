package refresh

import "time"

// outageLogInterval is how often an outage that continues is logged again.
const outageLogInterval = time.Minute

// Outage keeps repeated failures from flooding the log. Its zero value has seen no failure.
type Outage struct{ loggedAt time.Time }

// Record takes the result of one attempt, and reports whether to log it. That is true for the first failure, for one
// failure a minute after that, and for the success that ends the outage.
func (o *Outage) Record(err error) (shouldLog bool) {
	switch {
	case err == nil:
		recovered := !o.loggedAt.IsZero()
		o.loggedAt = time.Time{}
		return recovered
	case time.Since(o.loggedAt) < outageLogInterval:
		return false
	default:
		o.loggedAt = time.Now()
		return true
	}
}
