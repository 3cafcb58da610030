package credential

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/shell"
	"github.com/headgate/headgate/policy"
)

// passwordPlaceholder replaces, in client settings, a password that its owner already has.
const passwordPlaceholder = "YOUR_PASSWORD"

// Endpoint is what a client must know of a listener.
type Endpoint struct {
	Bootstrap         string
	Plaintext         bool
	ClientCertificate bool
}

// EndpointOf describes a listener.
func EndpointOf(listener *config.Listener) Endpoint {
	return Endpoint{
		Bootstrap:         strings.NewReplacer("{host}", "BROKER_HOST", "{id}", "BROKER_ID").Replace(listener.Bootstrap()),
		Plaintext:         listener.TLS == nil,
		ClientCertificate: listener.TLS.GetClientCa() != nil,
	}
}

func (e Endpoint) common(mechanism string) []string {
	protocol := "SASL_SSL"
	if e.Plaintext {
		protocol = "SASL_PLAINTEXT"
	}
	return []string{
		"bootstrap.servers=" + cmp.Or(e.Bootstrap, "GATEWAY_HOST:PORT"),
		"security.protocol=" + protocol,
		"sasl.mechanism=" + mechanism,
	}
}

const privateAuthority = "# If the gateway's certificate is from a private authority:"

// Java is a properties file for Kafka's own client and tools.
func (c Credential) Java(e Endpoint) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	jaas := fmt.Sprintf(`org.apache.kafka.common.security.scram.ScramLoginModule required username="%s" password="%s";`,
		quote(c.Username), cmp.Or(c.Password, passwordPlaceholder))
	lines := append(e.common(policy.ScramSHA512), "sasl.jaas.config="+escapeProperty(jaas))
	if e.ClientCertificate {
		lines = append(lines, "ssl.keystore.type=PEM", "ssl.keystore.location=CLIENT_KEY_AND_CERT.pem")
	}
	if !e.Plaintext {
		lines = append(lines, privateAuthority, "#ssl.truststore.type=PEM", "#ssl.truststore.location=ca.pem")
	}
	return strings.Join(lines, "\n") + "\n"
}

// escapeProperty suits Java's properties files, which are read as Latin-1.
func escapeProperty(value string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(value, `\`, `\\`))) {
		if unit > unicode.MaxASCII {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		} else {
			escaped.WriteByte(byte(unit))
		}
	}
	return escaped.String()
}

func (c Credential) librdkafka(e Endpoint, mechanism string) []string {
	settings := append(e.common(mechanism), "sasl.username="+c.Username, "sasl.password="+cmp.Or(c.Password, passwordPlaceholder))
	if e.ClientCertificate {
		settings = append(settings, "ssl.certificate.location=CLIENT_CERT.pem", "ssl.key.location=CLIENT_KEY.pem")
	}
	return settings
}

// Librdkafka is the settings for librdkafka and the clients built on it, in the form that kcat -F reads.
func (c Credential) Librdkafka(e Endpoint) string {
	lines := c.librdkafka(e, policy.ScramSHA512)
	if !e.Plaintext {
		lines = append(lines, privateAuthority, "#ssl.ca.location=ca.pem")
	}
	return strings.Join(lines, "\n") + "\n"
}

// Kcat is a shell command that authenticates and lists the subscription's topics. It uses PLAIN, because the librdkafka in
// distributions' kcat repeats its nonce in SCRAM, which Kafka 4 refuses too.
func (c Credential) Kcat(e Endpoint) string {
	words := []string{"kcat", "-L"}
	for _, setting := range c.librdkafka(e, policy.Plain) {
		words = append(words, "-X", shell.Quote(setting))
	}
	line := strings.Join(words, " ") + "\n"
	if !e.Plaintext {
		line += privateAuthority + " add -X ssl.ca.location=ca.pem\n"
	}
	return line
}
