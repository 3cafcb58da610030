package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/internal/certs"
)

func certsCommand() *cobra.Command {
	var (
		file, listener, folder, out, revoked string
		names                                []string
		force                                bool
		fleet                                identityFlags
	)
	cmd := &cobra.Command{
		Use:   "certs",
		Short: "Make a certificate for a fleet or for testing, and a certificate authority that signs it",
		Long: `Write a certificate and its key for a member of a fleet: a control plane, a group's gateways or an
operator. Or, for testing, write one for the given names or those that a listener advertises, which suits servers
and clients. The folder's authority signs it, and is made if there is none.
With --revoke, add a gateway's or an operator's certificate to the list that control planes refuse.`,
		Example: `  headgate certs --control-plane
  headgate certs --gateway external
  headgate certs --gateway external --out dmz-1
  headgate certs --operator alice
  headgate certs --revoke fleet/dmz-1.pem
  headgate certs --name localhost,127.0.0.1
  headgate certs -c headgate.yaml --listener external/public --out public
  headgate certs --name acme --out acme`,
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return checkListenerFlag(file, listener) },
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("revoke") {
				return revoke(cmd.OutOrStdout(), certs.Folder(cmp.Or(folder, fleetFolder)), revoked)
			}
			if identity, ok := fleet.identity(cmd); ok {
				return issueToMember(cmd.OutOrStdout(), certs.Folder(cmp.Or(folder, fleetFolder)), cmp.Or(out, identity.FileName()), identity, force)
			}
			if file != "" {
				names, err = advertisedNames(file, listener, names)
				if err != nil {
					return err
				}
			}
			into := certs.Folder(cmp.Or(folder, "tls"))
			out = cmp.Or(out, "gateway")
			issued, err := into.Issue(out, names, force)
			return reportIssued(cmd.OutOrStdout(), into, out, strings.Join(names, ", "), issued, err)
		},
	}
	cmd.Flags().StringSliceVar(&names, "name", nil, "DNS `names`, wildcards or IP addresses to cover")
	registerConfig(cmd, &file, "cover the names that a listener of this configuration `file` advertises")
	cmd.Flags().StringVar(&listener, "listener", "", "which `group/listener`, when the configuration has several")
	cmd.Flags().StringVar(&folder, "dir", "", "the `folder` to write to (default: fleet for a member of one, else tls)")
	cmd.Flags().StringVar(&out, "out", "", "write `NAME`.pem and NAME.key (default: the member's role and name, else gateway)")
	cmd.Flags().BoolVar(&force, "force", false, "replace that certificate if it exists; the authority always stays")
	cmd.Flags().StringVar(&revoked, "revoke", "", "revoke the `certificate` in this file, or the one with this serial number")
	fleet.register(cmd)
	cmd.MarkFlagsOneRequired("name", "config", "control-plane", "gateway", "operator", "revoke")
	for _, testFlag := range []string{"name", "config"} {
		cmd.MarkFlagsMutuallyExclusive(testFlag, "control-plane", "gateway", "operator", "revoke")
	}
	cmd.MarkFlagsMutuallyExclusive("revoke", "out")
	cmd.MarkFlagsMutuallyExclusive("revoke", "force")
	return cmd
}

func reportIssued(w io.Writer, folder certs.Folder, out, subject string, issued certs.Issued, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w; replace it with --force, or choose another name with --out", err)
	} else if err != nil {
		return err
	}
	authority := "the existing authority"
	if issued.NewAuthority {
		authority = "a new authority"
	}
	_, err = fmt.Fprintf(w, "Wrote %s and %s for %s.\nSigned by %s. Peers must trust %s; keep %s to yourself.\n",
		folder.CertPath(out), folder.KeyPath(out), subject,
		authority, folder.CertPath(certs.AuthorityFile), folder.KeyPath(certs.AuthorityFile))
	return err
}

// advertisedNames covers every host that the listener advertises, whichever brokers the cluster has.
func advertisedNames(file, name string, others []string) ([]string, error) {
	listener, err := outlineListener(file, name)
	if err != nil {
		return nil, err
	}
	names := listener.CertificateNames()
	if len(names) == 0 && len(others) == 0 {
		return nil, fmt.Errorf("listener %s advertises %s, which no wildcard covers; list the brokers' names with --name",
			listener.Policy.GetListener(), listener.BrokerHost())
	}
	for _, other := range others {
		if !slices.Contains(names, other) {
			names = append(names, other)
		}
	}
	return names, nil
}
