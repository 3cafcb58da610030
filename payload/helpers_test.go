package payload_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/payloadtest"
	"github.com/headgate/headgate/policy"
)

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	// arrival is when records arrive: after the first refresh, and before any other.
	arrival = epoch.Add(time.Second)

	ada     = payloadtest.Value(1, "Ada", "ada@example.com")
	adaJSON = []byte(`{"name":"Ada","email":"ada@example.com"}`)
)

func newSource() *payloadtest.Source {
	source := &payloadtest.Source{}
	source.Register(1, payloadtest.Person)
	source.FinishRefresh(epoch)
	return source
}

func consuming(t testing.TB, source payload.Source, as string, redactions ...*api.Redaction) *payload.Rules {
	t.Helper()
	spec := &api.ConsumeControls{Redact: redactions}
	if source != nil {
		spec.Schema = &api.Schema{As: as}
	}
	rules, err := payload.ForConsuming(spec, source, nil, func(*api.Secret) (string, error) { return "the key", nil })
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func replaceWithStar(path string) *api.Redaction {
	return &api.Redaction{Target: &api.Redaction_Path{Path: path}, Replacement: &api.Redaction_Replace{Replace: "*"}}
}

func newJob(direction policy.Access, rules *payload.Rules, partitions ...[]byte) *payload.Job {
	job := payload.NewJob(direction)
	job.Since = arrival
	for i, records := range partitions {
		copy(job.Add(i, int32(i), &policy.Topic{}, rules, len(records)), records)
	}
	return job
}

// run converts one partition, and decodes the output.
func run(t *testing.T, direction policy.Access, rules *payload.Rules, records []byte) (*payload.Part, []recordstest.Batch) {
	t.Helper()
	job := newJob(direction, rules, records)
	job.Run()
	part := &job.Parts()[0]
	batches, err := recordstest.Decode(job.Output(part))
	if err != nil {
		t.Fatal(err)
	}
	return part, batches
}

func withHeader(value []byte, name string, content []byte) recordstest.Batch {
	b := recordstest.Of(value)
	b.Records[0].Headers = []kmsg.Header{{Key: name, Value: content}}
	return b
}

func header(record kmsg.Record, name string) string {
	for _, h := range record.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}

func guidName(id int32) []byte {
	guid := payloadtest.GUID(id)
	return append([]byte{1}, guid[:]...)
}
