package console

import (
	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/diagnosis"
)

type groupTable struct {
	*diagnosis.Group
	Rows []gatewayRow
}

// gatewayRow has no gateway for a zone that is empty.
type gatewayRow struct {
	Zone    *diagnosis.Zone
	Gateway *diagnosis.Gateway
	Details list[string]
	Command command
}

func (r *request) gatewaysPage() page {
	const details = 3
	var tables []groupTable
	b := r.listLimitsFor(admin.GatewaysPage + "?")
	// A gateway that gives its status and no activity is silent on the other pages, and so must be here.
	for _, group := range r.query(&api.ActivityRequest{}).Groups {
		table := groupTable{Group: group}
		for _, zone := range group.Zones {
			if len(zone.Gateways) == 0 {
				table.Rows = append(table.Rows, gatewayRow{Zone: zone})
			}
			for _, gateway := range zone.Gateways {
				table.Rows = append(table.Rows, gatewayRow{zone, &gateway, limited(b, gateway.Details, details), r.command(gateway.Command())})
			}
		}
		tables = append(tables, table)
	}
	return page{Template: "gateways", Title: "Gateways", Content: tables}
}
