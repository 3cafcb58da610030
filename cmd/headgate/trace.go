package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

const (
	tracePollInterval = 250 * time.Millisecond
	traceStopTimeout  = time.Second
)

func traceCommand() *cobra.Command {
	var flags operatorFlags
	request := &api.TraceRequest{Selector: &api.ClientSelector{}}
	cmd := &cobra.Command{
		Use:   "trace --subscription NAME " + targetUsage,
		Short: "Follow clients' requests as they happen",
		Long: `Print a line for each request of the connections that match all of --subscription, --username and --address,
until SIGINT or SIGTERM; give at least one. A line has the API, version, topics, outcome and duration, and never a record
or a secret. Notices, such as how many requests were dropped, go to stderr.`,
		Example: `  headgate trace -c headgate.yaml --subscription acme
  headgate trace --control-plane localhost:9645 --cert fleet/operator-alice.pem --address 198.51.100.7 -o json`,
		Args: checkSelectorArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			_, err := admin.NewTraceSelector(request.GetSelector())
			return cmp.Or(err, flags.check(cmd))
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			service, err := flags.connect(ctx)
			if err != nil {
				return err
			}
			defer service.Close()
			request.Id = rand.Text()
			request.Group = flags.group
			printer := newTracePrinter(cmd.OutOrStdout(), cmd.ErrOrStderr(), flags.output, request.GetSelector().GetSubscription())
			err = followTrace(ctx, service, request, printer.print)
			printer.summarize()
			return unlessStopped(ctx, withTokenAdvice(err))
		},
	}
	flags.register(cmd)
	registerSelector(cmd, request.GetSelector())
	return cmd
}

// followTrace polls until ctx ends or a poll fails.
func followTrace(ctx context.Context, service admin.Service, request *api.TraceRequest, show func(*api.TraceResponse) error) error {
	for ticks := time.Tick(tracePollInterval); ; {
		pollCtx, cancel := context.WithTimeout(ctx, commandTimeout)
		response, err := service.Trace(pollCtx, request)
		cancel()
		if err == nil {
			err = show(response)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			stopCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), traceStopTimeout)
			// If this fails, the trace ends by itself a few seconds later.
			_, _ = service.Trace(stopCtx, &api.TraceRequest{Id: request.GetId(), Group: request.GetGroup(), Stop: true})
			cancel()
			return nil
		}
	}
}
