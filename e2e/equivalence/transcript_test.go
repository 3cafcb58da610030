//go:build e2e

package equivalence

import (
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// A transcript has every field of every answer, under a path such as "Fetch v12, mixed: Topics[orders].Partitions[0].ErrorCode".
// A list's entries go by their names, since their order means nothing.
type transcript map[string]string

// A client runs one script on one side.
type client struct {
	*side

	t    *testing.T
	conn *testbed.Conn
	// id is its consumer group and its transactional id.
	id   string
	seen transcript
}

func newClient(t *testing.T, s *side, id string) *client {
	return &client{side: s, t: t, conn: s.authenticate(t), id: ownPrefix + id, seen: transcript{}}
}

// ask records a request's answer. If the connection closes instead, it records that and opens another.
func (c *client) ask(step string, request kmsg.Request) kmsg.Response {
	c.t.Helper()
	response, err := testbed.Ask[kmsg.Response](c.conn, request)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("%s: %v", step, err)
	}
	if err != nil {
		c.seen[heading(step, request)+"closed"] = "true"
		c.conn = c.authenticate(c.t)
		return request.ResponseKind()
	}
	c.record(step, request, response)
	return response
}

func (c *client) record(step string, request kmsg.Request, response kmsg.Response) {
	recorder{c.seen, c.ids, c.address, strings.NewReplacer()}.add(heading(step, request), "", reflect.ValueOf(response))
}

// await repeats a request until Kafka has done what it does in the background, and records the last answer.
func await[R kmsg.Response](c *client, step string, request kmsg.Request, done func(R) bool) (response R) {
	c.t.Helper()
	testbed.Eventually(c.t, func() error {
		response = testbed.MustAsk[R](c.t, c.conn, request)
		if !done(response) {
			return fmt.Errorf("%s says %+v", c.name, response)
		}
		return nil
	})
	c.record(step, request, response)
	return response
}

// inspect records what Kafka itself holds of the client's topics, consumer group and transaction.
func (c *client) inspect() {
	conn := superuser(c.t)
	id := c.idPrefix + c.id
	testbed.Eventually(c.t, func() error {
		ending := &kmsg.ListTransactionsRequest{StateFilters: []string{"PrepareCommit", "PrepareAbort"}}
		if len(testbed.MustAsk[*kmsg.ListTransactionsResponse](c.t, conn, ending).TransactionStates) > 0 {
			return errors.New("a transaction is still ending")
		}
		return nil
	})
	renames := []string{id, c.id, c.topicPrefix + absent, absent}
	logs := testbed.FetchRequest(12, testbed.Topic{}, 0, 0)
	logs.Topics = nil
	for _, name := range topicsOnBothSides {
		source := c.topicPrefix + name
		renames = append(renames, string(kbin.AppendString(nil, source)), string(kbin.AppendString(nil, name)), source, name)
		logs.Topics = append(logs.Topics, testbed.FetchRequest(12, testbed.Topic{Name: source}, 0, 0).Topics...)
	}
	for _, request := range []kmsg.Request{
		logs,
		&kmsg.OffsetFetchRequest{Version: 8, Groups: []kmsg.OffsetFetchRequestGroup{{Group: id}}},
		&kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{id}},
		&kmsg.ConsumerGroupDescribeRequest{Version: 1, Groups: []string{id}},
		&kmsg.ShareGroupDescribeRequest{Version: 1, GroupIDs: []string{id}},
		&kmsg.DescribeShareGroupOffsetsRequest{Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: id}}},
		&kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{id}},
	} {
		response := testbed.MustAsk[kmsg.Response](c.t, conn, request)
		recorder{c.seen, c.realIDs, "", strings.NewReplacer(renames...)}.add(heading("in Kafka", request), "", reflect.ValueOf(response))
	}
	unmade := testbed.MetadataRequest(12, c.topicPrefix+absent, c.topicPrefix+nowhere, absent, nowhere)
	for _, topic := range testbed.MustAsk[*kmsg.MetadataResponse](c.t, conn, unmade).Topics {
		if topic.ErrorCode == 0 {
			c.t.Errorf("the topic %s was created", *topic.Topic)
		}
	}
}

func heading(step string, request kmsg.Request) string {
	return fmt.Sprintf("%s v%d, %s: ", kmsg.NameForKey(request.Key()), request.GetVersion(), step)
}

// A recorder writes ids and addresses as what they stand for, if they are the side's own.
type recorder struct {
	into    transcript
	ids     map[string][16]byte
	address string
	names   *strings.Replacer
}

var (
	madeUpMember = regexp.MustCompile(`^testbed-[0-9a-f-]{36}$|^[\w-]{22}$`)
	entryNames   = []string{"Topic", "TopicID", "Partition", "Group", "GroupID", "ResourceName", "Name", "Key", "ApiKey"}
)

func (r recorder) add(path, field string, v reflect.Value) {
	switch {
	case v.Kind() == reflect.Pointer && !v.IsNil():
		r.add(path, field, v.Elem())
	case v.Type() == reflect.TypeFor[kmsg.Tags]():
		r.into[path] = fmt.Sprint(v.Addr().Interface().(*kmsg.Tags).Len())
	case v.Kind() == reflect.Struct:
		if field != "" {
			path += "."
		}
		for f, value := range v.Fields() {
			r.add(path+f.Name, f.Name, value)
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		repeats := map[string]int{}
		for i := range v.Len() {
			name := r.entryName(v.Index(i))
			r.add(path+"["+name+strings.Repeat("'", repeats[name])+"]", field, v.Index(i))
			repeats[name]++
		}
	default:
		r.into[path] = r.text(field, v)
	}
}

func (r recorder) entryName(entry reflect.Value) string {
	for _, field := range entryNames {
		if v := reflect.Indirect(entry.FieldByName(field)); v.IsValid() && (!v.IsZero() || v.CanInt()) {
			return r.text(field, v)
		}
	}
	return ""
}

func (r recorder) text(field string, v reflect.Value) string {
	if (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice) && v.IsNil() {
		return "null"
	}
	switch value := v.Interface().(type) {
	case [16]byte:
		for name, id := range r.ids {
			if id == value {
				return name
			}
		}
		return fmt.Sprintf("%x", value)
	case []string:
		return fmt.Sprint(slices.Sorted(slices.Values(each(value, r.names.Replace))))
	case []byte:
		return fmt.Sprintf("%q", r.names.Replace(string(value)))
	}
	text := r.names.Replace(fmt.Sprint(v.Interface()))
	host, port, _ := net.SplitHostPort(r.address)
	switch {
	case field == "Host" && text == host, field == "Port" && text == port:
		return "its own"
	case (field == "MemberID" || field == "LeaderID") && madeUpMember.MatchString(text),
		field == "ClientHost" && text != "",
		(field == "ProducerID" || field == "StartTimestamp") && v.Int() > 0:
		return "some"
	}
	return text
}
