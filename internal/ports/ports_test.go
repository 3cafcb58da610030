package ports

import (
	"net"
	"testing"
)

func TestClaimedPortsCanBeBoundAndCannotBeClaimedAgain(t *testing.T) {
	first, release, err := Claim(3)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	for port := first; port < first+3; port++ {
		if _, err := claimFrom(port, 1); err == nil {
			t.Errorf("port %d was claimed twice", port)
		}
		if err := probe(port); err != nil {
			t.Error(err)
		}
	}
}

func TestAPortThatSomethingListensOnIsNotClaimed(t *testing.T) {
	listener, err := net.Listen("tcp", Loopback(0))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if _, err := claimFrom(listener.Addr().(*net.TCPAddr).Port, 1); err == nil {
		t.Error("it was claimed")
	}
}
