package admin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
)

const (
	jsonType = "application/json"
	// maxRequest bounds a command's body.
	maxRequest = 4 << 10
)

var errControlPlane = &Refusal{
	http.StatusNotFound, "control_plane", "this is a control plane's admin address; send commands to its --bind address, with --control-plane HOST:PORT --cert FILE",
}

// Command is one call, for the audit log.
type Command struct {
	Name   string
	Caller Caller
	// Request is nil if the call was refused before it was read. Response is nil if Refusal is set.
	Request, Response proto.Message
	Refusal           *Refusal
}

// router holds the routes of one listening address.
type router struct {
	*http.ServeMux
	guard  guard
	record func(Command)
}

func (r router) addCommands(s *Server) {
	route(r, ConsoleLink, readPrivilege, s.Link, nil)
	if s.Service == nil {
		r.HandleFunc("POST "+commandPath, func(w http.ResponseWriter, _ *http.Request) { writeResponse(w, Command{Refusal: errControlPlane}) })
		return
	}
	route(r, Status, readPrivilege, s.Inspector.Status, nil)
	route(r, Topology, readPrivilege, s.Inspector.Topology, nil)
	route(r, Trace, readPrivilege, s.Service.Trace, nil)
	route(r, Clients, readPrivilege, s.Service.Clients, nil)
	route(r, Kick, writePrivilege, s.Service.Kick, nil)
	route(r, Unlock, writePrivilege, s.Service.Unlock, nil)
	// A drain is recorded when it begins, because the process may exit before it ends.
	route(r, Drain, socketPrivilege, func(context.Context, *api.DrainRequest) (*api.DrainResponse, error) {
		s.Process.Drain()
		return &api.DrainResponse{}, nil
	}, s.Process.AwaitDrained)
}

// message is a pointer to a protobuf message of type M.
type message[M any] interface {
	*M
	proto.Message
}

// route serves one command. If wait is not nil, it runs after the command has been recorded and before the response is sent.
func route[M any, Request message[M], Response proto.Message](
	r router, name string, needs privilege, run func(context.Context, Request) (Response, error), wait func(context.Context) error,
) {
	execute := func(call *http.Request, c *Command) (err error) {
		c.Caller, err = r.guard.authorize(call, needs)
		if err != nil {
			return err
		}
		request := Request(new(M))
		if err := decode(call, request); err != nil {
			return err
		}
		c.Request = request
		response, err := run(call.Context(), request)
		if err == nil {
			c.Response = response
		}
		return err
	}
	r.HandleFunc("POST "+commandPath+name, func(w http.ResponseWriter, call *http.Request) {
		c := Command{Name: name}
		c.Refusal = RefusalOf(execute(call, &c))
		r.record(c)
		if c.Refusal == nil && wait != nil {
			c.Refusal = RefusalOf(wait(call.Context()))
		}
		writeResponse(w, c)
	})
}

func decode(call *http.Request, request proto.Message) error {
	// A web page cannot send this content type to another origin without a CORS preflight, which this server never grants.
	if kind, _, _ := mime.ParseMediaType(call.Header.Get("Content-Type")); kind != jsonType {
		return Invalid("send the request as %s", jsonType)
	}
	body, err := io.ReadAll(io.LimitReader(call.Body, maxRequest+1))
	if len(body) > maxRequest {
		return Invalid("a request has at most %d bytes", maxRequest)
	}
	if err == nil {
		err = protojson.Unmarshal(body, request)
	}
	if err != nil {
		return Invalid("cannot read the request: %v", err)
	}
	return nil
}

// RefusalOf converts any error to a refusal. It returns nil for nil.
func RefusalOf(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok || err == nil {
		return refusal
	}
	return &Refusal{http.StatusInternalServerError, "failed", err.Error()}
}

// writeResponse ignores write errors, which only mean that the caller has disconnected.
func writeResponse(w http.ResponseWriter, c Command) {
	w.Header().Set("Content-Type", jsonType)
	var body []byte
	if c.Refusal == nil {
		var err error
		body, err = Marshal(c.Response)
		c.Refusal = RefusalOf(err)
	}
	if c.Refusal == nil {
		_, _ = w.Write(body)
		return
	}
	if c.Refusal.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(c.Refusal.Status)
	_ = json.NewEncoder(w).Encode(c.Refusal)
}

// Marshal returns a response's JSON, in which an empty list is still a list.
func Marshal(response proto.Message) ([]byte, error) {
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(response)
}
