package testbed

import (
	"crypto/tls"
	"io"
	"net"
)

// Intercept passes connections to front on to back, and terminates TLS on both sides with config. It keeps the server name
// that a client gave. Every byte for a client is first written to a stream, of which each connection gets a new one.
func Intercept(t T, front, back string, config *tls.Config, newStream func() io.Writer) {
	t.Helper()
	listener, err := net.Listen("tcp", front)
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(socket, back, config, newStream)
		}
	}()
}

func relay(socket net.Conn, back string, config *tls.Config, newStream func() io.Writer) {
	var server *tls.Conn
	client := tls.Server(socket, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (_ *tls.Config, err error) {
		onward := config.Clone()
		onward.ServerName, onward.Certificates = hello.ServerName, nil
		server, err = tls.Dial("tcp", back, onward)
		if err != nil {
			// Close without a TLS alert, as a server that is down does. Java's client never retries after an alert.
			_ = socket.Close()
		}
		return config, err
	}})
	defer client.Close()
	err := client.Handshake()
	if server != nil {
		defer server.Close()
	}
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.CloseWrite()
	}()
	_, _ = io.Copy(io.MultiWriter(newStream(), client), server)
}
