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

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit/limittest"
	"github.com/headgate/headgate/filter/lru"
	"github.com/headgate/headgate/internal/testbed"
)

// These tests do not run beside those that start gateways, since every exchange here must succeed within the client's timeout.

const prefix = "headgate:1:{" + group + "}:"

var slotCounter = ledgerproto.CounterID{byte(ledgerproto.Connections), 1}

// everything touches every kind of key.
func everything() (r ledgerproto.Request) {
	r.Claims = []ledgerproto.Claim{{Counter: slotCounter, Ask: 2, Limit: 5}}
	for table := ledgerproto.UserTable; table < ledgerproto.Tables; table++ {
		r.Writes[table] = []ledgerproto.Entry{{Key: []byte("key"), Body: []byte("a secret"), TTL: time.Hour}}
	}
	return r
}

func bodies(entries []ledgerproto.Entry) (all []string) {
	for _, entry := range entries {
		all = append(all, string(entry.Body))
	}
	return all
}

// wantSameAsModel checks on random exchanges that the script behaves like the Go model, on which the simulations run.
func wantSameAsModel(t *testing.T, script *ledgerConn) {
	model := &limittest.Model{}
	random := rand.New(rand.NewPCG(1, 2))
	now := time.Now()
	var read [2][3][ledgerproto.Tables]int64
	var taken [2][3]map[string]string
	for i := range 300 {
		var request ledgerproto.Request
		for range random.IntN(8) {
			claim := ledgerproto.Claim{Counter: ledgerproto.CounterID{"qs"[random.IntN(2)], byte(random.IntN(4))}}
			claim.Ask = random.Uint32N(6)
			if claim.Ask > 0 {
				claim.Keep = random.Uint32N(claim.Ask + 1)
				claim.Limit = random.Uint32N(9)
				claim.Want = random.Uint32N(9)
				claim.Saturated = random.IntN(2) == 0
			}
			request.Claims = append(request.Claims, claim)
		}
		request.Writes[1+random.IntN(3)] = []ledgerproto.Entry{{Key: []byte{byte(random.IntN(5))}, Body: fmt.Append(nil, i), TTL: time.Hour}}
		var saw [2][]any
		for side, ledger := range []limittest.Ledger{model, script} {
			gateway := i % 3
			request.After = read[side][gateway]
			reply, err := ledger.Exchange(ledgerproto.GatewayID{byte(gateway)}, &request, now)
			testbed.Must(t, err)
			read[side][gateway] = reply.Read
			if taken[side][gateway] == nil {
				taken[side][gateway] = map[string]string{}
			}
			for _, entry := range reply.Updates[ledgerproto.ConnectionTable] {
				taken[side][gateway][string(entry.Key)] = string(entry.Body)
			}
			saw[side] = []any{reply.Gateways, reply.Grants, taken[side][gateway], bodies(reply.Updates[1]), bodies(reply.Updates[2]), bodies(reply.Updates[3])}
		}
		if diff := cmp.Diff(saw[0], saw[1]); diff != "" {
			t.Fatalf("exchange %d (-model +script):\n%s", i, diff)
		}
	}
}

func TestTheScriptDoesWhatItsModelDoes(t *testing.T) {
	for _, program := range []string{testbed.ValkeyServer, testbed.RedisServer} {
		wantSameAsModel(t, startServer(t, program).ledgerConn(group))
	}
}

func TestGroupsSpreadOverAClusterAndShareNothing(t *testing.T) {
	nodes := startCluster(t, "127.0.0.1")
	for _, name := range []string{"a", "b", "c"} { // whose slots are 15495, 3300 and 7365
		wantSameAsModel(t, nodes[0].ledgerConn(name))
	}
	for _, node := range nodes {
		if sums := node.texts("KEYS", "*:sums"); len(sums) != 1 {
			t.Errorf("a node has %q", sums)
		}
	}
}

func TestStoredKeysKeepTheirLayoutExpireAndHideAuthenticationFailures(t *testing.T) {
	s := startServer(t, testbed.ValkeyServer)
	s.ledgerConn(group).must(7, everything())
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
		if got := hex.EncodeToString([]byte(s.texts("HMGET", prefix+key, string(slotCounter[:]))[0])); got != "00000002000000000000000000000001" {
			t.Errorf("%s holds %s", key, got)
		}
	}
	if stored := s.texts("HVALS", prefix+"users"); len(stored) != 1 || strings.Contains(stored[0], "secret") {
		t.Errorf("the users table holds %q", stored)
	}
}

func TestACorruptLedgerIsReset(t *testing.T) {
	s := startServer(t, testbed.ValkeyServer)
	l := s.ledgerConn(group)
	damage := [][]string{
		{"HSET", prefix + "sums", string(slotCounter[:]), "short"},
		{"HSET", prefix + "sums", string(slotCounter[:]), "sixteen bad ones"},
		{"HDEL", prefix + "sums", string(slotCounter[:])},
		{"HSET", prefix + "sums", "born", "9e18"},
		{"HSET", prefix + "claims:0100000000000000", string(slotCounter[:]), "sixteen bad ones"},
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
		_, _ = l.Exchange(ledgerproto.GatewayID{1}, &request, time.Time{}) // it may fail, once
		l.must(1, everything())
		reply := l.must(2, ledgerproto.Request{Claims: []ledgerproto.Claim{{Counter: slotCounter, Ask: 9, Limit: 5}}})
		got := []any{reply.Gateways, reply.Grants, bodies(reply.Updates[ledgerproto.UserTable])}
		if diff := cmp.Diff([]any{2, []ledgerproto.Grant{{Granted: 3, Others: ledgerproto.Sums{Held: 2, Holders: 1}}}, []string{"a secret"}}, got); diff != "" {
			t.Errorf("after %q:\n%s", command, diff)
		}
		l.must(2, ledgerproto.Request{Claims: []ledgerproto.Claim{{Counter: slotCounter}}})
	}
}

func TestALateExchangeChangesNothingAndALostOneResetsTheLedger(t *testing.T) {
	l := startServer(t, testbed.ValkeyServer).ledgerConn(group)
	claiming := func(serial, answered int64, count uint32) ledgerproto.Request {
		return ledgerproto.Request{Serial: serial, Answered: answered, Claims: []ledgerproto.Claim{{Counter: slotCounter, Keep: count, Ask: count}}}
	}
	created := l.must(1, claiming(2, 0, 3)).Created
	late := claiming(1, 0, 5)
	if _, err := l.Exchange(ledgerproto.GatewayID{1}, &late, time.Time{}); err == nil {
		t.Error("the late exchange was answered")
	}
	l.must(1, ledgerproto.Request{Serial: 3, Answered: 2})
	if reply := l.must(2, claiming(1, 0, 0)); !reply.Created.Equal(created) || reply.Grants[0].Others.Held != 3 {
		t.Errorf("after a late exchange the reply is %+v", reply)
	}
	l.must(1, ledgerproto.Request{Serial: 5, Answered: 4})
	if reply := l.must(2, claiming(2, 1, 0)); reply.Created.Equal(created) || reply.Grants[0].Others.Held != 0 {
		t.Errorf("after a lost exchange the reply is %+v", reply)
	}
}

func TestAllClaimsOfADeadGatewayAreRemoved(t *testing.T) {
	s := startServer(t, testbed.ValkeyServer)
	l := s.ledgerConn(group)
	for page := range 3 {
		claims := make([]ledgerproto.Claim, ledgerproto.MaxClaims)
		for i := range claims {
			claims[i] = ledgerproto.Claim{Counter: ledgerproto.CounterID{byte(ledgerproto.QuotaShare), byte(page), byte(i), byte(i >> 8)}, Ask: 1, Limit: 1}
		}
		l.must(1, ledgerproto.Request{Claims: claims})
	}
	created := l.must(2, ledgerproto.Request{}).Created
	testbed.Eventually(t, func() error {
		if reply := l.must(2, ledgerproto.Request{}); !reply.Created.Equal(created) {
			t.Fatal("the ledger has been reset")
		}
		if sums, claims := s.number("HLEN", prefix+"sums"), s.texts("KEYS", prefix+"claims:*"); sums != 1 || len(claims) != 1 {
			time.Sleep(ledgerproto.Interval)
			return fmt.Errorf("%d sums and %q are left", sums, claims)
		}
		return nil
	})
}

func TestUnknownUsernamesCannotFillTheLedgerOrEvictALock(t *testing.T) {
	s := startServer(t, testbed.ValkeyServer)
	l := s.ledgerConn(group)
	l.must(1, everything())
	for page := range lru.DefaultSize/ledgerproto.PageSize + 10 {
		flood := ledgerproto.Request{After: [ledgerproto.Tables]int64{ledgerproto.UnknownUserTable: 1 << 52}}
		for i := range ledgerproto.PageSize {
			key := binary.BigEndian.AppendUint32(nil, uint32(page*ledgerproto.PageSize+i))
			flood.Writes[ledgerproto.UnknownUserTable] = append(flood.Writes[ledgerproto.UnknownUserTable], ledgerproto.Entry{Key: key, Body: key, TTL: time.Hour})
		}
		l.must(1, flood)
	}
	got := []int64{s.number("HLEN", prefix+"nobodies"), s.number("ZCARD", prefix+"nobodies:order"), s.number("HLEN", prefix+"users")}
	if want := []int64{lru.DefaultSize, lru.DefaultSize, 1}; !slices.Equal(got, want) {
		t.Errorf("the tables hold %d, want %d", got, want)
	}
}
