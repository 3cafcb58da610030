package limittest

import (
	"math/rand/v2"
	"time"

	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/policy"
)

// Quota is that of every simulated subscription. A message costs a microsecond, so traffic can be expressed as time.
var Quota = policy.Quota{Messages: int64(time.Second / time.Microsecond)}

// roundTrip is how long a client takes between an answer and its next request.
const roundTrip = time.Millisecond

// Client is one connection that produces.
type Client struct {
	// Offered is the rate at which its batches come, at random times, as a multiple of the quota. Batch is what each costs.
	Offered float64
	Batch   time.Duration
	// HonorsThrottle says that it sleeps for the throttle time that it is told.
	HonorsThrottle bool
	// Stopped ends the client after its current request.
	Stopped bool

	// Sent is the cost of all that it has sent, and Waited the time that its requests have spent at the gateway.
	Sent, Waited time.Duration

	throttle *quota.Throttle
	waiting  bool
	due      time.Time
	random   *rand.Rand
}

// Start connects a client to a gateway. Its first request goes at once.
func (f *Fleet) Start(g *Gateway, subscription string, c Client) *Client {
	c.throttle = g.Account(subscription).Bucket("orders", policy.Produce).NewThrottle()
	c.due = f.Now
	c.random = rand.New(rand.NewPCG(uint64(len(f.eventQueue)), uint64(f.Now.UnixNano())))
	f.repeat(0, func() (time.Duration, bool) {
		if g.Dead || c.Stopped && !c.waiting {
			return 0, false
		}
		return c.send(f.Now), true
	})
	return &c
}

// send returns the time until the client's next step. It keeps a second's backlog of batches, and drops older ones.
func (c *Client) send(now time.Time) time.Duration {
	wait := c.throttle.Wait(Quota, 1, now)
	c.waiting = wait > 0
	if c.waiting {
		c.Waited += wait
		return wait
	}
	c.throttle.Count(c.Batch.Microseconds(), 0)
	c.throttle.Settle(now)
	c.Sent += c.Batch
	if oldest := now.Add(-time.Second); c.due.Before(oldest) {
		c.due = oldest
	}
	c.due = c.due.Add(time.Duration(float64(c.Batch) / c.Offered * (0.5 + c.random.Float64())))
	pause := max(roundTrip, c.due.Sub(now))
	if c.HonorsThrottle {
		pause = max(pause, c.throttle.ThrottleTime(now))
	}
	return pause
}

// Rates runs the fleet, and returns the rate that each client got meanwhile and their sum, as multiples of the quota.
func (f *Fleet) Rates(d time.Duration, clients ...*Client) (each []float64, sum float64) {
	before := make([]time.Duration, len(clients))
	for i, c := range clients {
		before[i] = c.Sent
	}
	f.Run(d)
	for i, c := range clients {
		each = append(each, float64(c.Sent-before[i])/float64(d))
		sum += each[i]
	}
	return each, sum
}
