// Package admin is the operator's HTTP interface to a gateway or a control plane: commands such as clients and kick, the
// console's pages, metrics and health checks.
//
// Start at [Service], which lists the commands. [Server] serves them over a Unix socket or TCP, and [Client] calls them.
// guard.go decides who may run which command, and browser.go who may see the console.
package admin

import (
	"context"
	"fmt"
	"net/http"

	"github.com/headgate/headgate/api"
)

// Service is AdminService of api/admin.proto.
type Service interface {
	Clients(context.Context, *api.ClientsRequest) (*api.ClientsResponse, error)
	Kick(context.Context, *api.KickRequest) (*api.KickResponse, error)
	Unlock(context.Context, *api.UnlockRequest) (*api.UnlockResponse, error)
	Trace(context.Context, *api.TraceRequest) (*api.TraceResponse, error)
}

// Inspector reports the status of a gateway or a fleet.
type Inspector interface {
	Status(context.Context, *api.StatusRequest) (*api.StatusResponse, error)
	Topology(context.Context, *api.TopologyRequest) (*api.TopologyResponse, error)
}

// The commands' names, in paths and in the audit log.
const (
	Clients     = "clients"
	Kick        = "kick"
	Unlock      = "unlock"
	Drain       = "drain"
	Trace       = "trace"
	Status      = "status"
	Topology    = "topology"
	ConsoleLink = "console"
)

// The states of a gateway for which no control plane reports one.
const (
	// StateStatic means that the gateway runs from a rendered file.
	StateStatic = "static"
	// StateUnknown means that the gateway has control planes, but none of them answers.
	StateUnknown = "unknown"
)

const commandPath = "/v1/"

// Refusal says why a command was not carried out.
type Refusal struct {
	// Status is the HTTP status, and Reason one of a fixed set of words.
	Status  int    `json:"-"`
	Reason  string `json:"reason"`
	Message string `json:"error"`
}

func (r *Refusal) Error() string { return r.Message }

// Invalid returns the refusal for a request whose content is invalid.
func Invalid(format string, args ...any) error {
	return &Refusal{http.StatusBadRequest, "invalid", fmt.Sprintf(format, args...)}
}
