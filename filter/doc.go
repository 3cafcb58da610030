// Package filter is one client's connection through the gateway, as a state machine with no sockets and no clock.
//
// The proxy, which is Envoy by way of envoy/module, tells a [Conn] of three kinds of input: bytes from the client, bytes from the broker, and a timer or a wake.
// Each call fills an [Output], which says what to send each way, whether to stop reading, when to call again and when to close.
//
// A request takes this path:
//
//   - requests.go finds the next frame. Until the client has authenticated, sasl.go and authentication.go take it.
//   - relay.go gives it to package apis, which finds its API's handler. Package datapath edits a Produce or a Fetch in
//     place, with package wire, and apis decodes the others. Both use package exchange for grants, costs and refusals.
//   - The handler rewrites the request, or says what it must wait for. After a wait, relay.go makes another attempt at it.
//     usage.go connects the handlers to package quota, and budget.go and memory.go keep the charges of package budget.
//   - queue.go keeps its place until the answer is ready, and answers.go delivers the answers in order.
//   - closing.go ends the connection without losing an answer that the client needs.
//
// One value holds a request's state until its answer has been delivered, and each package adds its part by embedding: an entry
// of the queue embeds an apis.Exchange, which embeds a datapath.Transfer, which embeds an exchange.Exchange. So a field or a
// method that is not declared on one of these is on the next. The connection's own state has the same layers: an apis.Session
// embeds a datapath.Relay and an exchange.Client.
//
// In all these packages, a frame is one request or answer with its size, and an answer is a Kafka response. To consume bytes is to
// take them from the input, whether they are then sent on or dropped. Conversion is the work of a schema or a redaction on records.
package filter
