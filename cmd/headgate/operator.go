package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

const commandTimeout = 30 * time.Second

// commandResponse is the response to a command that a fleet sends to all its gateways.
type commandResponse interface {
	proto.Message
	GetSilent() []*api.SilentGateway
}

// call sends one command.
func call[Request, Response any](
	ctx context.Context, f *operatorFlags, method func(target, context.Context, Request) (Response, error), request Request,
) (response Response, err error) {
	service, err := f.connect(ctx)
	if err != nil {
		return response, err
	}
	defer service.Close()
	response, err = method(service, ctx, request)
	return response, withTokenAdvice(err)
}

func withTokenAdvice(err error) error {
	if refusal, ok := errors.AsType[*admin.Refusal](err); ok && refusal.Status == http.StatusUnauthorized {
		return fmt.Errorf("%w; give it with --token-file or $%s", err, tokenVariable)
	}
	return err
}

// callAndPrint sends one command and prints the response. It then fails if any gateway did not answer.
func callAndPrint[Request any, Response commandResponse](
	cmd *cobra.Command, f *operatorFlags,
	method func(target, context.Context, Request) (Response, error), request Request, show func(io.Writer, Response),
) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), commandTimeout)
	defer cancel()
	response, err := call(ctx, f, method, request)
	if err != nil {
		return err
	}
	err = printAs(cmd, f.output, response, show)
	return errors.Join(err, silentGatewaysError(response.GetSilent()))
}

func silentGatewaysError(gateways []*api.SilentGateway) error {
	if len(gateways) == 0 {
		return nil
	}
	lines := []string{"the command did not reach every gateway:"}
	for _, g := range gateways {
		lines = append(lines, fmt.Sprintf("  %s of group %s: %s", printable(g.GetGateway()), g.GetGroup(), printable(g.GetReason())))
	}
	return errors.New(strings.Join(lines, "\n"))
}

func registerSelector(cmd *cobra.Command, selector *api.ClientSelector) {
	cmd.Flags().StringVar(&selector.Subscription, "subscription", "", "only this subscription's `name`")
	cmd.Flags().StringVar(&selector.Username, "username", "", "only this user's `name`")
	cmd.Flags().StringVar(&selector.Address, "address", "", "only clients at this IP `address`, address:port or CIDR range")
}

// checkSelectorArgs rejects positional arguments, and an empty flag, which would select more clients than was meant.
func checkSelectorArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; choose clients with --subscription, --username or --address", args[0])
	}
	for _, name := range []string{"subscription", "username", "address"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

func registerReason(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "the `text` that the audit log gives as the reason")
}
