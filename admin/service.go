// Package admin is the operator's view of one gateway or of many: the service behind the commands, who may call it, and
// its HTTP server and client.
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

// Inspector says how a gateway or a fleet stands.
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

// The states of a gateway that no control plane has judged.
const (
	// StateStatic runs from a rendered file.
	StateStatic = "static"
	// StateUnknown has control planes, and none answers it.
	StateUnknown = "unknown"
)

const commandPath = "/v1/"

// Refusal is a command that was not carried out, through its caller's fault.
type Refusal struct {
	// Status is the HTTP status, and Reason one of a fixed set of words.
	Status  int    `json:"-"`
	Reason  string `json:"reason"`
	Message string `json:"error"`
}

func (r *Refusal) Error() string { return r.Message }

// Invalid refuses a request for what it holds.
func Invalid(format string, args ...any) error {
	return &Refusal{http.StatusBadRequest, "invalid", fmt.Sprintf(format, args...)}
}
