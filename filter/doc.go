// Package filter is one client's connection through the gateway, as a state machine with no sockets and no clock.
//
// The proxy tells a [Conn] of three kinds of input: bytes from the client, bytes from the broker, and a timer or a wake.
// Each call fills an [Output], which says what to send each way, whether to stop reading, when to call again and when to close.
//
// A request takes this path:
//
//   - requests.go finds the next frame. Until the client has authenticated, sasl.go and authentication.go take it.
//   - relay.go gives it to package apis, which rewrites it or says what it must wait for.
//   - queue.go keeps its place until the answer is ready, and answers.go delivers the answers in order.
//   - closing.go ends the connection without losing an answer that the client needs.
package filter
