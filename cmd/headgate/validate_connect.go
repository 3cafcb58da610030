package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/config/explain"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/gateway"
	"github.com/headgate/headgate/gateway/ledger"
	"github.com/headgate/headgate/gateway/registry"
	"github.com/headgate/headgate/internal/secret"
)

func (f *validateFlags) tryConnecting(ctx context.Context, out io.Writer, groups []*config.Group) (err error) {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	inspect := explain.Inspectors{Cluster: gateway.Inspect, Provider: gateway.InspectProvider, Schema: inspectSchema, Ledger: ledger.Inspect}
	for _, survey := range explain.Connect(ctx, groups, inspect) {
		if survey.Print(out); len(survey.Faults) > 0 {
			err = errors.Join(err, fmt.Errorf("%s has faults that clients would meet", survey.Subject))
		}
	}
	return err
}

func inspectSchema(ctx context.Context, at *api.Registry, spec *api.Schema, side policy.Access) (explain.Found, error) {
	access, err := registry.NewAccess(at, secret.Read)
	if err != nil {
		return explain.Found{}, err
	}
	view, err := registry.Inspect(ctx, access, spec, side)
	if err != nil {
		return explain.Found{}, err
	}
	return explain.Found{ID: view.Named.ID, Plan: view.Named.Plan, Deleted: view.Named.Deleted}, nil
}
