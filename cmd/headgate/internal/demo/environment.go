package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"text/template"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/cmd/headgate/internal/standalone"
	"github.com/headgate/headgate/internal/ports"
	"github.com/headgate/headgate/policy"
)

const (
	brokers = 3
	logFile = "gateway.log"

	// These names appear in headgate.yaml.tmpl too.
	auditFile    = "audit.jsonl"
	partner      = "acme"
	leaked       = "acme-laptop"
	orders       = "orders"
	ordersSource = "internal.orders.v3"
	prices       = "prices"
	pricesSource = "internal.prices.v1"
	rookie       = "rookie"
	clicks       = "clicks"
	clicksSource = "internal.clicks.v1"

	unpublished = "internal.payroll"
)

var (
	//go:embed *.tmpl
	templateFiles embed.FS
	templates     = template.Must(template.ParseFS(templateFiles, "*.tmpl"))
)

// environment is the cluster and the gateway that the steps use. Its exported fields fill the templates.
type environment struct {
	Console                     string
	Cluster, Bootstrap, Admin   string
	FirstBrokerPort, LastBroker int
	Password, Registry          string
	Limits                      limits
	Revoked                     bool

	out      io.Writer
	folder   string
	gateway  *standalone.Gateway
	cleanups []func()
}

func (s *environment) open(ctx context.Context, options standalone.Options) error {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(brokers), kfake.SeedTopics(brokers, ordersSource, pricesSource, clicksSource, salesSource, unpublished))
	if err != nil {
		return err
	}
	s.atClose(cluster.Close)
	if err := s.openRegistry(); err != nil {
		return err
	}
	port, release, err := ports.Claim(1 + brokers + 1)
	if err != nil {
		return err
	}
	s.atClose(release)
	s.Cluster = cluster.ListenAddrs()[0]
	s.Bootstrap = ports.Loopback(port)
	s.FirstBrokerPort = port + 1
	s.LastBroker = brokers - 1
	s.Admin = ports.Loopback(port + 1 + brokers)
	s.Password = rand.Text()
	s.Limits = demoLimits

	s.folder, err = os.MkdirTemp("", "headgate-demo-")
	if err != nil {
		return err
	}
	s.atClose(func() { _ = os.RemoveAll(s.folder) })
	if err := os.WriteFile(filepath.Join(s.folder, partner+".password"), []byte(s.Password), 0o600); err != nil {
		return err
	}
	file, err := s.configure()
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.folder, logFile))
	if err != nil {
		return err
	}
	s.atClose(func() { _ = log.Close() })
	options.Log = log
	// The steps describe the file's settings, so the user's environment variables must not override them.
	for _, setting := range policy.Settings {
		options.Withheld = append(options.Withheld, setting.Variable)
	}
	s.gateway, err = standalone.Start(ctx, file, "", options)
	if err != nil {
		return err
	}
	s.atClose(s.gateway.Stop)
	link, err := s.gateway.Link(ctx)
	if err != nil {
		return fmt.Errorf("asking for the console's link: %w", err)
	}
	s.Console = admin.Link(link.GetAddress(), link.GetToken())
	return nil
}

// configure writes the configuration file, as an operator would.
func (s *environment) configure() (string, error) {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, "headgate.yaml.tmpl", s); err != nil {
		return "", err
	}
	path := filepath.Join(s.folder, "headgate.yaml")
	return path, os.WriteFile(path, text.Bytes(), 0o600)
}

func (s *environment) atClose(cleanup func()) {
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *environment) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *environment) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.folder, name))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// partnerClient returns a client of the gateway that authenticates as the partner.
func (s *environment) partnerClient(options ...kgo.Opt) (*kgo.Client, error) {
	return s.clientAs(partner, s.Password, options...)
}

func (s *environment) clientAs(username, password string, options ...kgo.Opt) (*kgo.Client, error) {
	sasl := kgo.SASL(scram.Auth{User: username, Pass: password}.AsSha512Mechanism())
	return kgo.NewClient(append(options, kgo.SeedBrokers(s.Bootstrap), sasl)...)
}

// clusterClient returns a client that connects directly to the cluster.
func (s *environment) clusterClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(s.Cluster))...)
}

// show prints one result of a step.
func (s *environment) show(label, format string, args ...any) {
	fmt.Fprintf(s.out, "   %-28s %s\n", label, fmt.Sprintf(format, args...))
}
