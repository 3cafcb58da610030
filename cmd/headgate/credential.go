package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/headgate/headgate/cmd/headgate/internal/credential"
	"github.com/headgate/headgate/internal/secret"
)

type credentialFlags struct {
	file, listener, bootstrap string
	output                    outputFlag
	passwordStdin             bool
}

func credentialCommand() *cobra.Command {
	var flags credentialFlags
	cmd := &cobra.Command{
		Use:   "credential USERNAME",
		Short: "Make a password, its verifier and the client's settings",
		Long: `Make a random password and print it once, with the entry to paste into the configuration and ready
settings for Java, librdkafka and kcat. The entry holds a salted verifier, never the password.

With -c, the settings have the listener's address and protocol. No secret is read and no file is changed.`,
		Example: `  headgate credential acme -c headgate.yaml --listener external/public
  headgate credential acme --password-stdin < password.txt
  headgate credential acme -o json`,
		PreRunE: func(_ *cobra.Command, args []string) error { return flags.check(args) },
		RunE:    func(cmd *cobra.Command, args []string) error { return flags.issue(cmd, args[0]) },
	}
	registerConfig(cmd, &flags.file, "the configuration `file` that has the listener")
	cmd.Flags().StringVar(&flags.listener, "listener", "", "the listener as `group/listener`, when the configuration has several")
	cmd.Flags().StringVar(&flags.bootstrap, "bootstrap", "", "the `host:port` that clients start from (default: the listener's)")
	cmd.Flags().BoolVar(&flags.passwordStdin, "password-stdin", false, "read an existing password from standard input")
	flags.output.register(cmd)
	return cmd
}

func (f *credentialFlags) check(args []string) error {
	if len(args) != 1 {
		return errors.New("give one username, as in: headgate credential acme")
	}
	if f.bootstrap != "" {
		if _, _, err := net.SplitHostPort(f.bootstrap); err != nil {
			return fmt.Errorf("--bootstrap takes a host:port: %w", err)
		}
	}
	return cmp.Or(f.output.check(), checkListenerFlag(f.file, f.listener))
}

func (f *credentialFlags) issue(cmd *cobra.Command, username string) error {
	endpoint, err := f.endpoint()
	if err != nil {
		return err
	}
	made, err := f.credential(cmd, username)
	if err != nil {
		return err
	}
	if f.output == "json" {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(struct {
			credential.Credential
			Java       string `json:"java"`
			Librdkafka string `json:"librdkafka"`
		}{made, made.Java(endpoint), made.Librdkafka(endpoint)})
	}
	return printCredential(cmd.OutOrStdout(), made, endpoint)
}

func (f *credentialFlags) endpoint() (endpoint credential.Endpoint, err error) {
	if f.file != "" {
		listener, err := outlineListener(f.file, f.listener)
		if err != nil {
			return endpoint, err
		}
		if listener.Policy.GetSubscription() != "" {
			return endpoint, fmt.Errorf("listener %s has signIn: %s, so it checks no credential; choose another with --listener", listener.Policy.GetListener(), listener.Policy.GetSignIn())
		}
		endpoint = credential.EndpointOf(listener)
	}
	endpoint.Bootstrap = cmp.Or(f.bootstrap, endpoint.Bootstrap)
	return endpoint, nil
}

func (f *credentialFlags) credential(cmd *cobra.Command, username string) (credential.Credential, error) {
	if !f.passwordStdin {
		return credential.New(username)
	}
	password, err := readPassword(cmd)
	if err != nil {
		return credential.Credential{}, err
	}
	return credential.ForPassword(username, password)
}

// readPassword keeps what is typed at a terminal off the screen.
func readPassword(cmd *cobra.Command) (string, error) {
	input := cmd.InOrStdin()
	if file, ok := input.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		fmt.Fprint(cmd.ErrOrStderr(), "Password: ")
		typed, err := term.ReadPassword(int(file.Fd()))
		fmt.Fprintln(cmd.ErrOrStderr())
		if err != nil {
			return "", err
		}
		input = strings.NewReader(string(typed))
	}
	return secret.ReadFrom(input, "standard input")
}

func printCredential(w io.Writer, made credential.Credential, endpoint credential.Endpoint) error {
	var sections []string
	add := func(heading, body string) { sections = append(sections, "# "+heading+"\n"+body) }
	if made.Password != "" {
		add("The password. It is not stored anywhere, so give it to the client now.", made.Password+"\n")
	}
	add("For the configuration, under the subscription's credentials:", made.YAML())
	add("For Java, as client.properties:", made.Java(endpoint))
	add("For librdkafka and the clients built on it:", made.Librdkafka(endpoint))
	add("To try it. Older versions of kcat need PLAIN, which exposes the password unless TLS is used:", made.Kcat(endpoint))
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}
