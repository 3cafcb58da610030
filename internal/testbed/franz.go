package testbed

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Franz lets a franz-go client stand in for an [Application]. To send, it needs [kgo.ManualPartitioner].
type Franz struct{ *kgo.Client }

// Send returns when every record is acknowledged. A record is written as partition:value.
func (f Franz) Send(topic string, records []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	var batch []*kgo.Record
	for _, record := range records {
		digits, value, _ := strings.Cut(record, ":")
		partition, err := strconv.ParseInt(digits, 10, 32)
		if err != nil {
			return err
		}
		batch = append(batch, &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(value)})
	}
	return f.ProduceSync(ctx, batch...).FirstErr()
}

// Poll waits briefly, and may return nothing.
func (f Franz) Poll() (records []string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	fetches := f.PollFetches(ctx)
	for record := range fetches.RecordsAll() {
		records = append(records, fmt.Sprintf("%d:%s", record.Partition, record.Value))
	}
	for _, failure := range fetches.Errors() {
		if !errors.Is(failure.Err, context.DeadlineExceeded) && !isSessionEnd(failure.Err) {
			err = failure.Err
		}
	}
	return records, err
}

// isSessionEnd reports whether err only ends a consumer group's session. The other libraries do not report that to the application.
func isSessionEnd(err error) bool {
	_, session := errors.AsType[*kgo.ErrGroupSession](err)
	refusal, refused := errors.AsType[*kerr.Error](err)
	return session && (!refused || refusal.Retriable)
}
