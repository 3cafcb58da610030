package main

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/release"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/xds"
)

func bootstrapCommand() *cobra.Command {
	var (
		join   api.Join
		member memberFlags
		host   hostFlags
		zone   zoneFlag
		ports  uint16
	)
	cmd := &cobra.Command{
		Use:   "bootstrap --control-plane HOST:PORT --cert FILE",
		Short: "Print the Envoy configuration that joins a gateway to its control planes",
		Long: `Print a whole configuration for headgate run --bootstrap, or for envoy -c. Run this on the gateway's
host: it names the certificate, the module and the system's authorities by their paths there. The certificate
decides the gateway's group. The output holds no secret.`,
		Example: `  headgate bootstrap --control-plane cp1:9645,cp2:9645 --cert fleet/gateway-external.pem > envoy.yaml
  headgate run --bootstrap envoy.yaml`,
		Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if bind, err := netip.ParseAddrPort(join.GetAdminBind()); join.GetAdminBind() != "" && (err != nil || bind.Port() == 0) {
				return fmt.Errorf("--admin-bind %q is not an IP address and a port, such as 127.0.0.1:9644", join.GetAdminBind())
			}
			if _, err := policy.GatewayHost(join.GetHost()); join.GetHost() != "" && err != nil {
				return fmt.Errorf("--host: %w", err)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			join.Zone = zone.value()
			if err := fillInIdentity(&join, &member); err != nil {
				return err
			}
			options, err := host.options()
			if err != nil {
				return err
			}
			resources, err := xds.Join(&join, int(ports), options)
			if err != nil {
				return err
			}
			text, err := resources.Bootstrap()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "# Gateway %q of group %q, from headgate bootstrap, for Envoy %s.\n"+
				"# Run it with headgate run --bootstrap, which drains it on SIGTERM, or with envoy -c.\n%s", join.GetId(), join.GetGroup(), release.Envoy, text)
			return err
		},
	}
	cmd.Flags().StringSliceVar(&join.ControlPlanes, "control-plane", nil, "every control plane, as `host:port`")
	member.register(cmd, "")
	cmd.Flags().StringVar(&join.Id, "id", "", "the gateway's `name`, for operators (default: the host's)")
	zone.register(cmd)
	cmd.Flags().StringVar(&join.Host, "host", "", "the `name` or IP address at which the group's other gateways reach this one (default: the address that it connects from)")
	cmd.Flags().StringVar(&join.AdminBind, "admin-bind", "", "the IP `address` and port of this gateway's health checks and metrics (default: its group's)")
	cmd.Flags().Uint16Var(&ports, "ports", policy.DefaultPorts, "the `number` of listener ports to reserve file descriptors for")
	host.register(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("control-plane"))
	cobra.CheckErr(cmd.MarkFlagRequired("cert"))
	return cmd
}

// fillInIdentity completes join with the gateway's files and name, and the group in its certificate.
func fillInIdentity(join *api.Join, flags *memberFlags) error {
	files, err := flags.files()
	if err != nil {
		return err
	}
	member, err := files.Load()
	if err != nil {
		return withCertsAdvice(err, "--gateway GROUP")
	}
	if member.Role != certs.Gateway {
		return fmt.Errorf("%s is the certificate of %s; make a gateway's with `headgate certs --gateway GROUP`", files.Cert, member.Identity)
	}
	host, _ := os.Hostname() // If this fails, the group's name is used.
	join.Cert, join.Key, join.Ca = files.Cert, files.Key, files.CA
	join.Id = cmp.Or(join.GetId(), host, member.Name)
	join.Group = member.Name
	return nil
}
