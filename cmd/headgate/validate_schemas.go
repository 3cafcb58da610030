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
	"github.com/headgate/headgate/gateway/registry"
	"github.com/headgate/headgate/internal/secret"
)

func tryRegistries(ctx context.Context, w io.Writer, groups []*config.Group) (err error) {
	for _, survey := range explain.TryRegistries(ctx, groups, inspectSchema) {
		if survey.Print(w); len(survey.Faults) > 0 {
			err = errors.Join(err, fmt.Errorf("registry %s has faults that clients would meet", survey.Registry))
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
