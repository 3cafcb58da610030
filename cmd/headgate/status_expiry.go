package main

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/expiry"
)

// showCertificates prints the serial number of each gateway's certificate, and then all that has expired or soon will.
func showCertificates(out io.Writer, response *api.StatusResponse) {
	warnings := slices.Clone(response.GetControlPlane().GetExpiries())
	summaries := slices.Clone(response.GetControlPlane().GetExpirySummaries())
	rows := [][]string{{"GATEWAY", "ADDRESS", "CERTIFICATE"}}
	for _, g := range response.GetGateways() {
		warnings = append(warnings, g.GetExpiries()...)
		summaries = append(summaries, g.GetExpirySummaries()...)
		if serial := g.GetCertificateSerial(); serial != "" {
			rows = append(rows, []string{g.GetId(), g.GetAddress(), serial})
		}
	}
	if len(rows) > 1 {
		fmt.Fprintln(out)
		showTable(out, rows)
	}
	if len(warnings) > 0 {
		fmt.Fprintln(out)
		warnOfExpiries(out, warnings, summaries, time.Now())
	}
}

func warnOfExpiries(out io.Writer, warnings []*api.Expiry, summaries []*api.ExpirySummary, now time.Time) {
	for _, warning := range warnings {
		fmt.Fprintln(out, "warning:", printable(expiry.Describe(warning, now)))
	}
	if unlisted := expiry.Unlisted(warnings, summaries); unlisted > 0 {
		fmt.Fprintf(out, "warning: %d more have expired, or soon will\n", unlisted)
	}
}
