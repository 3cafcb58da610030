package demo

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// These names appear in headgate.yaml.tmpl too.
const steady, greedy, reader = "globex", "umbrella", "initech"

const (
	trafficInterval = 100 * time.Millisecond
	// trimInterval is how often old records are deleted, since the built-in cluster keeps them all in memory.
	trimInterval = time.Minute
)

// startTraffic has three more partners produce and consume clicks until stop is called, so that the console has something to show.
// Their requests may fail, since the user is free to edit the configuration or to kick them.
func (s *environment) startTraffic(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	stop = func() {
		cancel()
		working.Wait()
	}
	repeat := func(every time.Duration, client *kgo.Client, work func(*kgo.Client)) {
		working.Go(func() {
			defer client.Close()
			for ticks := time.Tick(every); ctx.Err() == nil; {
				select {
				case <-ticks:
					work(client)
				case <-ctx.Done():
				}
			}
		})
	}
	began := time.Now()
	atQuota := float64(s.Limits.MessagesPerSecond) * trafficInterval.Seconds()
	for username, work := range map[string]func(*kgo.Client){
		steady: func(c *kgo.Client) { produceClicks(ctx, c, atQuota*(0.5+0.3*math.Sin(time.Since(began).Seconds()/8))) },
		greedy: func(c *kgo.Client) { produceClicks(ctx, c, 2*atQuota) },
		reader: func(c *kgo.Client) {
			c.AddConsumeTopics(clicks)
			c.PollFetches(ctx)
		},
	} {
		client, err := s.clientAs(username, s.Password, kgo.DisableIdempotentWrite()) // or a write in flight could not be cancelled
		if err != nil {
			stop()
			return nil, err
		}
		repeat(trafficInterval, client, work)
	}
	inside, err := s.clusterClient()
	if err != nil {
		stop()
		return nil, err
	}
	var old kadm.Offsets
	repeat(trimInterval, inside, func(c *kgo.Client) {
		admin := kadm.NewClient(c)
		_, _ = admin.DeleteRecords(ctx, old)
		ends, _ := admin.ListEndOffsets(ctx, clicksSource)
		old = ends.Offsets()
	})
	return stop, nil
}

func produceClicks(ctx context.Context, client *kgo.Client, times float64) {
	batch := make([]*kgo.Record, int(math.Round(times)))
	for i := range batch {
		batch[i] = &kgo.Record{Topic: clicks, Value: []byte(time.Now().Format(time.RFC3339Nano))}
	}
	client.ProduceSync(ctx, batch...)
}
