package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/cmd/headgate/internal/acl"
	"github.com/headgate/headgate/cmd/headgate/internal/explain"
	"github.com/headgate/headgate/controlplane/config"
)

// aclFlags have validate print only the Kafka ACLs, in a form for programs.
type aclFlags struct {
	format, cluster, principal, program string
}

func (f *aclFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.format, "output", "o", "text", "the `format`: text, or only the Kafka ACLs as json or as kafka-acls commands")
	cmd.Flags().StringVar(&f.cluster, "cluster", "", "with -o, print only the ACLs on the cluster of this `name`")
	cmd.Flags().StringVar(&f.principal, "principal", "", "with -o, the gateway's `principal` in Kafka, such as User:headgate")
	cmd.Flags().StringVar(&f.program, "kafka-acls", "", "with -o kafka-acls, the `command` and options that start each line")
}

func (f *aclFlags) wanted() bool { return f.format != "text" }

func (f *aclFlags) check() error {
	kind, name, _ := strings.Cut(f.principal, ":")
	switch {
	case !slices.Contains([]string{"text", "json", "kafka-acls"}, f.format):
		return fmt.Errorf("there is no output format %q; use text, json or kafka-acls", f.format)
	case f.program != "" && f.format != "kafka-acls":
		return errors.New("--kafka-acls needs -o kafka-acls")
	case !f.wanted() && (f.cluster != "" || f.principal != ""):
		return errors.New("--cluster and --principal need -o json or -o kafka-acls")
	case f.principal != "" && (kind == "" || name == ""):
		return fmt.Errorf("--principal %q needs a type and a name, as in User:headgate", f.principal)
	}
	return nil
}

func (f *aclFlags) print(cmd *cobra.Command, loaded *config.Config) error {
	clusters, err := f.selectClusters(explain.Clusters(loaded))
	if err != nil {
		return err
	}
	for _, cluster := range clusters {
		cluster.Principal = cmp.Or(f.principal, cluster.Principal)
		if cluster.Principal == acl.Anonymous {
			fmt.Fprintf(cmd.ErrOrStderr(), "warning: ACLs for %s apply to everyone who reaches cluster %s without authenticating\n", acl.Anonymous, cluster.Name)
		}
	}
	if f.format == "json" {
		return explain.ACLsAsJSON(cmd.OutOrStdout(), clusters)
	}
	return explain.ACLsAsCommands(cmd.OutOrStdout(), clusters, cmp.Or(f.program, "kafka-acls"))
}

// selectClusters applies --cluster. It requires that flag if a principal or an address for one cluster would be used for several.
func (f *aclFlags) selectClusters(clusters []*explain.Cluster) ([]*explain.Cluster, error) {
	var names []string
	for _, cluster := range clusters {
		if cluster.Name == f.cluster {
			return []*explain.Cluster{cluster}, nil
		}
		names = append(names, cluster.Name)
	}
	switch {
	case f.cluster != "":
		return nil, fmt.Errorf("no listener leads to a cluster %q; choose one of: %s", f.cluster, strings.Join(names, ", "))
	case len(clusters) > 1 && (f.principal != "" || f.program != ""):
		return nil, fmt.Errorf("--principal and --kafka-acls are for one cluster; choose one with --cluster: %s", strings.Join(names, ", "))
	}
	return clusters, nil
}
