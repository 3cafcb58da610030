//go:build e2e

package ledger

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/limit/limittest"
	"github.com/headgate/headgate/internal/testbed"
)

// These tests do not run beside those that start gateways, since every exchange here must succeed within the client's timeout.

const prefix = "headgate:1:{" + group + "}:"

var seats = limit.Tally{byte(limit.Seats), 1}

// everything touches every kind of key.
func everything() (r limit.Request) {
	r.Claims = []limit.Claim{{Tally: seats, Ask: 2, Limit: 5}}
	for board := limit.UserBoard; board < limit.Boards; board++ {
		r.Posts[board] = []limit.Notice{{Key: []byte("key"), Body: []byte("a secret"), Life: time.Hour}}
	}
	return r
}

func bodies(notices []limit.Notice) (all []string) {
	for _, notice := range notices {
		all = append(all, string(notice.Body))
	}
	return all
}

// wantAsTheModel makes random exchanges, so that what simulations show of the model holds for the script.
func wantAsTheModel(t *testing.T, script *link) {
	model, random, now := &limittest.Model{}, rand.New(rand.NewPCG(1, 2)), time.Now()
	var read [2][3][limit.Boards]int64
	var taken [2][3]map[string]string
	for i := range 300 {
		var request limit.Request
		for range random.IntN(8) {
			claim := limit.Claim{Tally: limit.Tally{"qs"[random.IntN(2)], byte(random.IntN(4))}}
			claim.Ask = random.Uint32N(6)
			if claim.Ask > 0 {
				claim.Keep, claim.Limit, claim.Want, claim.Hungry = random.Uint32N(claim.Ask+1), random.Uint32N(9), random.Uint32N(9), random.IntN(2) == 0
			}
			request.Claims = append(request.Claims, claim)
		}
		request.Posts[1+random.IntN(3)] = []limit.Notice{{Key: []byte{byte(random.IntN(5))}, Body: fmt.Append(nil, i), Life: time.Hour}}
		var saw [2][]any
		for side, ledger := range []limittest.Ledger{model, script} {
			gateway := i % 3
			request.After = read[side][gateway]
			reply, err := ledger.Exchange(limit.GatewayID{byte(gateway)}, &request, now)
			testbed.Must(t, err)
			read[side][gateway] = reply.Read
			if taken[side][gateway] == nil {
				taken[side][gateway] = map[string]string{}
			}
			for _, notice := range reply.News[limit.SeatBoard] {
				taken[side][gateway][string(notice.Key)] = string(notice.Body)
			}
			saw[side] = []any{reply.Gateways, reply.Grants, taken[side][gateway], bodies(reply.News[1]), bodies(reply.News[2]), bodies(reply.News[3])}
		}
		if diff := cmp.Diff(saw[0], saw[1]); diff != "" {
			t.Fatalf("exchange %d (-model +script):\n%s", i, diff)
		}
	}
}

func TestTheScriptDoesWhatItsModelDoes(t *testing.T) {
	for _, program := range []string{testbed.ValkeyServer, testbed.RedisServer} {
		wantAsTheModel(t, startServer(t, program).link(group))
	}
}

func TestGroupsSpreadOverAClusterAndShareNothing(t *testing.T) {
	nodes := startCluster(t, "127.0.0.1")
	for _, name := range []string{"a", "b", "c"} { // whose slots are 15495, 3300 and 7365
		wantAsTheModel(t, nodes[0].link(name))
	}
	for _, node := range nodes {
		if sums := node.texts("KEYS", "*:sums"); len(sums) != 1 {
			t.Errorf("a node has %q", sums)
		}
	}
}

func TestWhatIsStoredKeepsItsLayoutExpiresAndHidesSignIns(t *testing.T) {
	s := startServer(t, testbed.ValkeyServer)
	s.link(group).must(7, everything())
	keys := s.texts("KEYS", "*")
	slices.Sort(keys)
	var want []string
	for key := range strings.FieldsSeq("addresses addresses:order claims:0700000000000000 gateways nobodies nobodies:order seats seats:order sums users users:order") {
		want = append(want, prefix+key)
	}
	if diff := cmp.Diff(want, keys); diff != "" {
		t.Error(diff)
	}
	for _, key := range keys {
		if left := s.number("TTL", key); left <= 0 || left > 3600 {
			t.Errorf("%s expires in %d s", key, left)
		}
	}
	for _, key := range []string{"sums", "claims:0700000000000000"} {
		if got := hex.EncodeToString([]byte(s.texts("HMGET", prefix+key, string(seats[:]))[0])); got != "00000002000000000000000000000001" {
			t.Errorf("%s holds %s", key, got)
		}
	}
	if stored := s.texts("HVALS", prefix+"users"); len(stored) != 1 || strings.Contains(stored[0], "secret") {
		t.Errorf("the board holds %q", stored)
	}
}

func TestALedgerThatIsFullOfGarbageStartsAgain(t *testing.T) {
	s := startServer(t, testbed.ValkeyServer)
	l := s.link(group)
	damage := [][]string{
		{"HSET", prefix + "sums", string(seats[:]), "short"},
		{"HSET", prefix + "sums", string(seats[:]), "sixteen bad ones"},
		{"HDEL", prefix + "sums", string(seats[:])},
		{"HSET", prefix + "sums", "born", "9e18"},
		{"HSET", prefix + "claims:0100000000000000", string(seats[:]), "sixteen bad ones"},
		{"HSET", prefix + "users", "sixteen bad ones", "what no gateway has sealed"},
		{"ZADD", prefix + "gateways", "inf", "ghost"},
		{"ZADD", prefix + "gateways", "1", "ghost"},
		{"ZADD", prefix + "users:order", "inf", "ghost"},
		{"ZADD", prefix + "users:order", "1", "sixteen bad ones", "2", "ghost"},
	}
	l.must(1, everything())
	for _, key := range s.texts("KEYS", "*") {
		damage = append(damage, []string{"SET", key, "garbage"}, []string{"DEL", key})
	}
	for _, command := range damage {
		l.must(1, everything())
		s.do(command...)
		request := everything()
		_, _ = l.Exchange(limit.GatewayID{1}, &request, time.Time{}) // it may fail, once
		l.must(1, everything())
		reply := l.must(2, limit.Request{Claims: []limit.Claim{{Tally: seats, Ask: 9, Limit: 5}}})
		got := []any{reply.Gateways, reply.Grants, bodies(reply.News[limit.UserBoard])}
		if diff := cmp.Diff([]any{2, []limit.Grant{{Granted: 3, Others: limit.Sums{Held: 2, Holders: 1}}}, []string{"a secret"}}, got); diff != "" {
			t.Errorf("after %q:\n%s", command, diff)
		}
		l.must(2, limit.Request{Claims: []limit.Claim{{Tally: seats}}})
	}
}

func TestALateExchangeChangesNothingAndAForgottenOneStartsTheLedgerAgain(t *testing.T) {
	l := startServer(t, testbed.ValkeyServer).link(group)
	claiming := func(serial, answered int64, count uint32) limit.Request {
		return limit.Request{Serial: serial, Answered: answered, Claims: []limit.Claim{{Tally: seats, Keep: count, Ask: count}}}
	}
	born, late := l.must(1, claiming(2, 0, 3)).Born, claiming(1, 0, 5)
	if _, err := l.Exchange(limit.GatewayID{1}, &late, time.Time{}); err == nil {
		t.Error("the late exchange was answered")
	}
	l.must(1, limit.Request{Serial: 3, Answered: 2})
	if reply := l.must(2, claiming(1, 0, 0)); !reply.Born.Equal(born) || reply.Grants[0].Others.Held != 3 {
		t.Errorf("after a late exchange the reply is %+v", reply)
	}
	l.must(1, limit.Request{Serial: 5, Answered: 4})
	if reply := l.must(2, claiming(2, 1, 0)); reply.Born.Equal(born) || reply.Grants[0].Others.Held != 0 {
		t.Errorf("after a forgotten exchange the reply is %+v", reply)
	}
}

func TestADeadGatewaysClaimsAreSweptHoweverManyItHad(t *testing.T) {
	s := startServer(t, testbed.ValkeyServer)
	l := s.link(group)
	for page := range 3 {
		claims := make([]limit.Claim, limit.MaxClaims)
		for i := range claims {
			claims[i] = limit.Claim{Tally: limit.Tally{byte(limit.Rate), byte(page), byte(i), byte(i >> 8)}, Ask: 1, Limit: 1}
		}
		l.must(1, limit.Request{Claims: claims})
	}
	born := l.must(2, limit.Request{}).Born
	testbed.Eventually(t, func() error {
		if reply := l.must(2, limit.Request{}); !reply.Born.Equal(born) {
			t.Fatal("the ledger has started again")
		}
		if sums, claims := s.number("HLEN", prefix+"sums"), s.texts("KEYS", prefix+"claims:*"); sums != 1 || len(claims) != 1 {
			time.Sleep(limit.Interval)
			return fmt.Errorf("%d sums and %q are left", sums, claims)
		}
		return nil
	})
}

func TestStrangersCannotFillTheLedgerOrPushALockOut(t *testing.T) {
	s := startServer(t, testbed.ValkeyServer)
	l := s.link(group)
	l.must(1, everything())
	for page := range limit.TableSize/limit.Page + 10 {
		flood := limit.Request{After: [limit.Boards]int64{limit.NobodyBoard: 1 << 52}}
		for i := range limit.Page {
			key := binary.BigEndian.AppendUint32(nil, uint32(page*limit.Page+i))
			flood.Posts[limit.NobodyBoard] = append(flood.Posts[limit.NobodyBoard], limit.Notice{Key: key, Body: key, Life: time.Hour})
		}
		l.must(1, flood)
	}
	got := []int64{s.number("HLEN", prefix+"nobodies"), s.number("ZCARD", prefix+"nobodies:order"), s.number("HLEN", prefix+"users")}
	if want := []int64{limit.TableSize, limit.TableSize, 1}; !slices.Equal(got, want) {
		t.Errorf("the boards hold %d, want %d", got, want)
	}
}
