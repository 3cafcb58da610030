package testbed

import (
	"bufio"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"time"
)

// Program is the socket of one of the programs under e2e/clients. Each connection to it is one application.
type Program string

// Application is one client in another language. It takes a command per line.
type Application struct {
	conn    net.Conn
	answers *bufio.Reader
}

// Launch starts one of the client programs.
func Launch(t T, argv ...string) Program {
	t.Helper()
	socket := SocketPath(t)
	Start(t, filepath.Base(argv[0]), append(argv, socket)...)
	return Program(socket)
}

// Librdkafka returns the command line of the librdkafka test client.
func Librdkafka(t T) []string {
	t.Helper()
	return []string{Built(t, ".tools/python-client/bin/python", "e2e"), Built(t, "e2e/clients/python/client.py", "e2e")}
}

// JavaAccess returns the settings with which Java's client authenticates over TLS.
func JavaAccess(bootstrap string, trusted *Authority, username string) []string {
	return []string{
		"bootstrap.servers=" + bootstrap,
		"security.protocol=SASL_SSL",
		"ssl.truststore.type=PEM",
		"ssl.truststore.location=" + trusted.File,
		"sasl.mechanism=" + ScramSHA256,
		fmt.Sprintf("sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;",
			username, Password(username)),
	}
}

// LibrdkafkaAccess returns the settings with which librdkafka authenticates over TLS.
func LibrdkafkaAccess(bootstrap string, trusted *Authority, username string) []string {
	return []string{
		"bootstrap.servers=" + bootstrap,
		"security.protocol=SASL_SSL",
		"ssl.ca.location=" + trusted.File,
		"sasl.mechanism=" + Plain,
		"sasl.username=" + username,
		"sasl.password=" + Password(username),
	}
}

// Connect starts an application, whose producer, consumer and admin client all have these settings.
func (p Program) Connect(t T, settings ...string) *Application {
	t.Helper()
	a := &Application{}
	Eventually(t, func() (err error) {
		a.conn, err = net.Dial("unix", string(p))
		return err
	})
	t.Cleanup(func() { _ = a.conn.Close() })
	a.answers = bufio.NewReader(a.conn)
	a.MustCall(t, "settings", settings...)
	return a
}

// Call returns the fields of a command's answer.
func (a *Application) Call(command string, args ...string) ([]string, error) {
	if err := a.conn.SetDeadline(time.Now().Add(Timeout)); err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintln(a.conn, strings.Join(append([]string{command}, args...), "\t")); err != nil {
		return nil, fmt.Errorf("%s: %w", command, err)
	}
	answer, err := a.answers.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command, err)
	}
	if !strings.HasPrefix(answer, "ok") {
		return nil, fmt.Errorf("%s %s", command, answer)
	}
	return strings.Fields(answer)[1:], nil
}

// MustCall ends the test if the command fails.
func (a *Application) MustCall(t T, command string, args ...string) []string {
	t.Helper()
	answer, err := a.Call(command, args...)
	Must(t, err)
	return answer
}

// Do is Call for a command whose answer holds nothing.
func (a *Application) Do(command string, args ...string) error {
	_, err := a.Call(command, args...)
	return err
}

// Send returns when every record is acknowledged. A record is written as partition:value.
func (a *Application) Send(topic string, records []string) error {
	return a.Do("send", append([]string{topic}, records...)...)
}

// Poll waits briefly, and may return nothing.
func (a *Application) Poll() ([]string, error) { return a.Call("poll") }
