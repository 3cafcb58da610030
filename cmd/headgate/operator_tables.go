package main

import (
	"cmp"
	"io"
	"time"

	"github.com/headgate/headgate/api"
)

func showConnections(out io.Writer, clients []*api.ClientConnection) {
	rows := [][]string{{"GATEWAY", "LISTENER", "SUBSCRIPTION", "USERNAME", "ADDRESS", "AGE", "CLIENT ID", "LIBRARY"}}
	for _, c := range clients {
		age := time.Since(c.GetSince().AsTime())
		rows = append(rows, []string{
			c.GetGateway(), c.GetListener(), c.GetSubscription(), c.GetUsername(), c.GetAddress(), wholeSeconds(age),
			quoteField(c.GetClientId()), cmp.Or(c.GetLibrary(), "-"),
		})
	}
	showTable(out, rows)
}

func showLocks(out io.Writer, locks []*api.UsernameLock) {
	rows := [][]string{{"GATEWAY", "SUBSCRIPTION", "LOCKED USERNAME", "TIME LEFT"}}
	for _, l := range locks {
		rows = append(rows, []string{l.GetGateway(), l.GetSubscription(), l.GetUsername(), wholeSeconds(time.Until(l.GetUntil().AsTime()))})
	}
	showTable(out, rows)
}
