package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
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

	// These stand in headgate.yaml.tmpl too.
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

// stage is the cluster and the gateway that the scenes play on. Its exported fields fill the templates.
type stage struct {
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

func (s *stage) open(ctx context.Context, options standalone.Options) error {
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
	s.Cluster, s.Bootstrap = cluster.ListenAddrs()[0], ports.Loopback(port)
	s.FirstBrokerPort, s.LastBroker = port+1, brokers-1
	s.Admin, s.Password, s.Limits = ports.Loopback(port+1+brokers), rand.Text(), demoLimits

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
	// The scenes tell of the file's settings, whatever the user's shell would override.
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

// configure goes through a file, as an operator does.
func (s *stage) configure() (string, error) {
	var text bytes.Buffer
	path := filepath.Join(s.folder, "headgate.yaml")
	if err := errors.Join(
		templates.ExecuteTemplate(&text, "headgate.yaml.tmpl", s),
		os.WriteFile(path, text.Bytes(), 0o600),
	); err != nil {
		return "", err
	}
	return path, nil
}

func (s *stage) atClose(cleanup func()) {
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *stage) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *stage) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.folder, name))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// outside returns a client of the gateway that signs in as the partner.
func (s *stage) outside(options ...kgo.Opt) (*kgo.Client, error) {
	return s.signedInAs(partner, s.Password, options...)
}

func (s *stage) signedInAs(username, password string, options ...kgo.Opt) (*kgo.Client, error) {
	signIn := kgo.SASL(scram.Auth{User: username, Pass: password}.AsSha512Mechanism())
	return kgo.NewClient(append(options, kgo.SeedBrokers(s.Bootstrap), signIn)...)
}

// inside returns a client of the cluster itself, as its operator has.
func (s *stage) inside(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(s.Cluster))...)
}

// show prints one result of a scene.
func (s *stage) show(label, format string, args ...any) {
	fmt.Fprintf(s.out, "   %-28s %s\n", label, fmt.Sprintf(format, args...))
}
