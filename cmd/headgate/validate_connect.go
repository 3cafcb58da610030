package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/cmd/headgate/internal/explain"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/gateway"
	"github.com/headgate/headgate/gateway/ledger"
	"github.com/headgate/headgate/policy"
)

func (f *validateFlags) tryConnecting(ctx context.Context, out io.Writer, loaded *config.Config) (err error) {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	inspect := explain.Inspectors{
		Cluster: gateway.Inspect, ACLs: gateway.InspectACLs, Provider: gateway.InspectProvider,
		Schema: inspectSchema, Records: gateway.InspectRecords, Ledger: ledger.Inspect,
	}
	for _, result := range explain.Connect(ctx, loaded, inspect) {
		result.Print(out)
		if len(result.Errors) > 0 {
			err = errors.Join(err, fmt.Errorf("%s has problems that would affect clients", result.Subject))
		}
	}
	return err
}

func inspectSchema(ctx context.Context, at *api.Registry, topic *api.PolicyTopic, side policy.Access) (explain.Found, error) {
	named, problems, err := gateway.InspectSchema(ctx, at, topic, side)
	if err != nil {
		return explain.Found{}, err
	}
	return explain.Found{ID: named.ID, Plan: named.Plan, Deleted: named.Deleted, Errors: problems}, nil
}
