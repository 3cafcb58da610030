//go:build e2e

package console_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const locked = "Locked for another"

func lockByAddress(s *system) {
	s.subscribe("guessed", nil)
	s.save()
	s.fail(3, s.west, "127.0.1.7", "guessed", "wrong")
	s.wantEverywhere("guessed", "bad", locked)
	for _, query := range []string{"127.0.1.7", "127.0.1.0/24", "guessed 127.0.1.7"} {
		s.ask(query)
		s.await(`.verdict[data-level="bad"]`, "is being refused", locked)
		s.wantNone("main", "The lock has ended")
	}
}

func lockWithAnotherCause(s *system) {
	s.subscribe("paused", object{"suspended": true})
	s.subscribe("moved", object{"allowFrom": []string{"198.51.100.0/24"}})
	s.save()
	for name, cause := range map[string]string{"paused": "Suspended", "moved": "The address is outside allowFrom"} {
		s.fail(4, s.east, "127.0.2.1", name, testbed.Password(name))
		s.wantEverywhere(name, "bad", cause)
		s.search(name)
		s.await("main", locked)
		s.wantNone("main", "has the wrong password")
	}

	delete(s.at("subscriptions", "paused"), "suspended")
	delete(s.at("subscriptions", "moved"), "allowFrom")
	s.save()
	for _, name := range []string{"paused", "moved"} {
		s.wantEverywhere(name, "bad", locked)
		s.wantNone(stateOf(name, "bad"), "has the wrong password")
		s.runCommand("unlock", name)
		s.connect(s.east, "127.0.2.1", name)
		s.wantEverywhere(name, "fine", "Connected")
	}
}

func partialRecovery(s *system) {
	s.subscribe("two-keys", object{"credentials": []object{s.credential("old-key"), s.credential("new-key")}})
	s.subscribe("two-hosts", nil)
	s.save()
	s.fail(1, s.east, "127.0.3.1", "old-key", "wrong")
	s.fail(1, s.east, "127.0.3.1", "new-key", "wrong")
	s.connect(s.east, "127.0.3.1", "new-key")
	s.fail(1, s.east, "127.0.3.2", "two-hosts", "wrong")
	s.fail(1, s.west, "127.0.3.3", "two-hosts", "wrong")
	s.connect(s.west, "127.0.3.3", "two-hosts")
	s.wantEverywhere("two-keys", "bad", "Wrong password")
	s.wantEverywhere("two-hosts", "bad", "Wrong password")

	s.connect(s.west, "127.0.3.1", "old-key")
	s.connect(s.east, "127.0.3.2", "two-hosts")
	s.wantEverywhere("two-keys", "fine", "Connected")
	s.wantEverywhere("two-hosts", "fine", "Connected")
}

func configurationErrors(s *system) {
	s.at("virtualTopics")["prices"] = testbed.With(s.at("virtualTopics", "orders"), object{"source": "internal.pirces"})
	defer delete(s.at("virtualTopics"), "prices")
	s.subscribe("pricing", object{"produce": []string{"prices"}})
	s.subscribe("lapsing", object{"credentials": []object{testbed.With(s.credential("lapsing"), object{"expires": time.Now().Add(3 * time.Second).Format(time.RFC3339)})}})
	s.save()
	s.visit("/")
	s.await(".infrastructure", `The cluster shows no source topic "internal.pirces"`)
	s.wantEverywhere("pricing", "bad", `The cluster shows no source topic "internal.pirces"`)
	s.wantEverywhere("lapsing", "bad", "A credential expired")
}

func addresses(s *system) {
	s.subscribe("roaming", nil)
	s.subscribe("faraway", object{"allowFrom": []string{"2001:db8::/32", "203.0.113.0/24"}})
	s.save()
	s.connect(s.west, "127.0.4.1", "roaming")
	for i := range 40 { // more than a gateway keeps events of, so only its open connection shows the first address
		s.connect(s.west, testbed.Host(fmt.Sprint("127.0.5.", 1+i)), "roaming")
	}
	for _, c := range []struct{ query, level, says string }{
		{"roaming 127.0.4.2", "idle", "roaming from 127.0.4.2 is not connected"},
		{"roaming 127.0.4.1", "fine", "roaming from 127.0.4.1 is connected"},
		{"127.0.4.1", "fine", "127.0.4.1 is connected"},
		{"SRC=127.0.4.1", "fine", "127.0.4.1 is connected"},
		{"[2001:db8::7]", "idle", "2001:db8::7 has not been seen"},
		{"SRC=203.0.113.5", "idle", "203.0.113.5 has not been seen"},
	} {
		s.ask(c.query)
		s.await(fmt.Sprintf(`.verdict[data-level=%q] h1`, c.level), c.says)
	}
	s.await(".allowed", "faraway")
}

func refusedTopics(s *system) {
	topics := []string{"invoices", "payroll", "refunds"}
	for _, topic := range topics {
		s.publish(topic, nil, nil)
	}
	nosy := s.subscribe("nosy", nil)
	s.subscribe("clerk", object{"consume": []string{"payroll"}})
	s.subscribe("by-id", nil)
	s.save()
	conn := s.connect(s.west, "127.0.6.1", "nosy")
	for _, topic := range topics {
		testbed.MustAsk[*kmsg.MetadataResponse](s.t, conn, testbed.MetadataRequest(12, topic))
	}
	const refused = "Refused a topic that it was not granted"
	s.wantEverywhere("nosy", "warn", refused)
	s.search("nosy")
	s.await(".findings .tag", topics...)

	id := testbed.MustAsk[*kmsg.MetadataResponse](s.t, s.connect(s.east, "127.0.6.2", "clerk"), testbed.MetadataRequest(12, "payroll")).Topics[0].TopicID
	byID := testbed.FetchRequest(13, testbed.Topic{Name: "payroll", ID: id}, 0, 0)
	testbed.MustAsk[*kmsg.FetchResponse](s.t, s.connect(s.east, "127.0.6.3", "by-id"), byID)
	s.search("by-id")
	s.await(".findings .tag", "payroll")
	s.await(".findings samp", `"payroll"`)

	nosy["produce"] = topics
	s.save()
	s.connect(s.west, "127.0.6.1", "nosy") // a change of grants may close the first
	s.wantEverywhere("nosy", "fine", "Connected")
}

func longList(s *system) {
	const troubled = 30
	for i := range troubled {
		s.subscribe(fmt.Sprint("paused-", i), object{"suspended": true})
	}
	s.subscribe("untroubled", nil)
	s.save()
	s.visit("/")
	s.await(".attention .more a", "more")
	s.click(".attention .more a")
	if rows := s.eval(`document.querySelectorAll("[data-subscription]").length`); rows != float64(troubled) {
		s.t.Errorf("the link leads to %v subscriptions: %s", rows, s.text("main"))
	}
	s.wantNone("main", "untroubled")
}

// pastedUnlock has a gateway of its own, since only `headgate run` has a file by which a command finds it.
func pastedUnlock(s *system) {
	address := testbed.Loopback(testbed.FreePorts(s.t, 1))
	gateway := testbed.Run(s.t, testbed.Config{
		Cluster: s.kafka.Settings(testbed.Plaintext), Listener: testbed.NewPorts(s.t).Listener(),
		Group:         object{"security": lockingRules, "admin": object{"bind": address, "socket": testbed.SocketPath(s.t)}},
		VirtualTopics: map[string]string{"orders": "internal.orders"}, Subscriptions: map[string]testbed.Grants{"acme": testbed.Both("orders")},
	})
	for range 2 {
		wrong := testbed.Credential{Mechanism: testbed.Plain, Username: "acme", Password: "wrong"}
		if testbed.Connect(s.t, gateway.Address, nil).Authenticate(wrong, 1) == nil {
			s.t.Fatal("a wrong password got in")
		}
	}
	s.logIn("http://"+address, address)
	s.await("code.command", "headgate unlock -c ")
	paste := testbed.Command("sh", "-c", s.text("code.command"))
	paste.Dir = s.t.TempDir()
	paste.Env = append(os.Environ(), "PATH="+filepath.Dir(testbed.CLI(s.t))+":"+os.Getenv("PATH"))
	if printed, err := paste.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", paste, err, printed)
	}
	conn, err := testbed.DialAs(gateway.Address, "acme")
	testbed.Must(s.t, err)
	defer conn.Close()
	testbed.Eventually(s.t, func() error {
		if text := s.text("main"); strings.Contains(text, locked) {
			return errors.New("the lock is still shown: " + text)
		}
		return nil
	})
}
