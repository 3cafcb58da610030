package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// A sample is what was measured of one proxy in one or more rounds.
type sample struct {
	cpu, elapsed    time.Duration
	requests, bytes int
	latencies       []time.Duration
}

func (s *sample) add(more sample) {
	s.cpu, s.elapsed = s.cpu+more.cpu, s.elapsed+more.elapsed
	s.requests, s.bytes = s.requests+more.requests, s.bytes+more.bytes
	s.latencies = append(s.latencies, more.latencies...)
}

// A figure computes one number of the report from a sample.
type figure func(sample) float64

func (s sample) cpuPerGiB() float64        { return s.cpu.Seconds() * 1000 * gibibyte / float64(s.bytes) }
func (s sample) cpuPerRequest() float64    { return microseconds(s.cpu) / float64(s.requests) }
func (s sample) megabytesPerCore() float64 { return float64(s.bytes) / 1e6 / s.cpu.Seconds() }
func (s sample) requestRate() float64      { return float64(s.requests) / s.elapsed.Seconds() }
func (s sample) medianLatency() float64    { return microseconds(quantile(s.latencies, 0.5)) }
func (s sample) tailLatency() float64      { return microseconds(quantile(s.latencies, 0.99)) }

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// quantile sorts the values, and interpolates between the two nearest.
func quantile[V float64 | time.Duration](values []V, q float64) V {
	slices.Sort(values)
	whole, fraction := math.Modf(q * float64(len(values)-1))
	below := values[int(whole)]
	above := values[min(int(whole)+1, len(values)-1)]
	return below + V(fraction*float64(above-below))
}

// total adds the rounds up. A median would leave out the costs that come seldom, such as a garbage collection.
func total(rounds []round) (sum round) {
	for _, r := range rounds {
		sum.gateway.add(r.gateway)
		sum.tcpProxy.add(r.tcpProxy)
	}
	return sum
}

func (r round) ratio(of figure) float64 { return of(r.gateway) / of(r.tcpProxy) }

// confidenceInterval returns a 95% bootstrap confidence interval for the ratio. Rounds are resampled in pairs, one of each order.
func confidenceInterval(rounds []round, of figure) (low, high float64) {
	pairs := slices.Collect(slices.Chunk(rounds, 2))
	random := rand.New(rand.NewPCG(0, 0))
	ratios := make([]float64, 200)
	for i := range ratios {
		var drawn []round
		for range pairs {
			drawn = append(drawn, pairs[random.IntN(len(pairs))]...)
		}
		ratios[i] = total(drawn).ratio(of)
	}
	return quantile(ratios, 0.025), quantile(ratios, 0.975)
}
