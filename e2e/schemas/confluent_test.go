//go:build e2e

package schemas

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(text)
}

func TestTheFluentdPluginsSampleGoesBothWaysUnderEachPattern(t *testing.T) {
	const sample, copies = `{"city":"santa clara","state":"ca","country":"us"}`, 10
	s := newScenario(t)
	folder, err := filepath.Abs("../../examples/schemas")
	testbed.Must(t, err)
	var sendJSON, readAvro, sendAvro, readJSON []object
	var want strings.Builder
	for _, record := range []struct{ namespace, name, values string }{
		{"demo", "test_address2", sample},
		{"", "test_address1", `{"state":"ca","city":"santa clara"}`},
	} {
		// Apicurio finds a schema only by its exact text, and the gateway registers one with no spaces.
		definition := strings.Join(strings.Fields(readFile(t, filepath.Join(folder, record.namespace, record.name+".avsc"))), "")
		subject := s.subject + record.name
		id := s.register(subject, definition)
		for pattern, naming := range map[string]object{
			"version": {"subject": subject, "version": 1},
			"id":      {"id": id},
			"file":    {"path": folder, "namespace": record.namespace, "name": record.name},
		} {
			topic := record.name + "-by-" + pattern
			naming["registry"] = "hosted"
			s.publish(topic, object{"schema": testbed.With(naming, object{"from": "json", "validate": false})}, object{"schema": testbed.With(naming, object{"as": "json"})}, nil)
			avro := object{"topic": s.source(topic), "subject": subject, "schema": definition}
			if pattern == "file" { // the gateway has to register this one
				avro["subject"] = strings.TrimPrefix(record.namespace+"."+record.name, ".")
			}
			sendJSON = append(sendJSON, object{"topic": topic, "values": slices.Repeat([]string{sample}, copies)})
			readAvro = append(readAvro, testbed.With(avro, object{"count": copies}))
			sendAvro = append(sendAvro, testbed.With(avro, object{"values": slices.Repeat([]string{record.values}, copies)}))
			readJSON = append(readJSON, object{"topic": topic, "count": 2 * copies})
			want.WriteString(strings.Repeat(record.values+"\n", copies))
		}
	}
	s.start()

	s.python(s.throughGateway(), sendJSON...)
	if diff := cmp.Diff(want.String(), s.python(directToKafka(), append(readAvro, sendAvro...)...)); diff != "" {
		t.Errorf("the deserializer, straight from Kafka (-want +got):\n%s", diff)
	}
	if codec := s.stored("test_address2-by-file", 1)[0].Attrs.CompressionType(); codec != uint8(kgo.CodecSnappy) {
		t.Errorf("the batch is stored with codec %d", codec)
	}
	twice := regexp.MustCompile(`.*\n`).ReplaceAllString(want.String(), "$0$0")
	if diff := cmp.Diff(twice, s.python(s.throughGateway(), readJSON...)); diff != "" {
		t.Errorf("JSON, through the gateway (-want +got):\n%s", diff)
	}
}

func TestAStockSerializerAndDeserializerWorkUnderAVirtualName(t *testing.T) {
	s := newScenario(t)
	s.register(s.subject, person)
	s.register(s.subject, agedPerson)
	hidden := object{"redact": []object{{"path": "$.name", "hash": object{"key": testbed.Secret(t, hashKey)}}}}
	s.publish(people, s.schema(nil), testbed.With(s.schema(nil), hidden), nil)
	s.start()

	step := object{"topic": people, "subject": s.subject}
	got := s.python(s.throughGateway(),
		testbed.With(step, object{"schema": person, "values": []string{asJSON("ada")}}),
		testbed.With(step, object{"schema": agedPerson, "values": []string{`{"name":"ada","age":36}`}}),
		testbed.With(step, object{"count": 2}))
	mac := hmac.New(sha256.New, []byte(hashKey))
	mac.Write([]byte("ada"))
	if want := fmt.Sprintf(`{"name":"%x"}`+"\n"+`{"name":"%[1]x","age":36}`+"\n", mac.Sum(nil)); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestTheManualQuotesTheSerializerThatIsRun(t *testing.T) {
	recipe := regexp.MustCompile(`(?s)# manual: begin(\n.*\n) +# manual: end`).FindStringSubmatch(readFile(t, pythonClient))[1]
	if block := "```python" + strings.ReplaceAll(recipe, "\n    ", "\n") + "```"; !strings.Contains(readFile(t, "../../docs/guides/schemas.md"), block) {
		t.Errorf("docs/guides/schemas.md lacks:\n%s", block)
	}
}
