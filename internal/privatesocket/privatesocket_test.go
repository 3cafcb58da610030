package privatesocket

import (
	"net"
	"os"
	"testing"
)

func TestASocketIsReachedByItsDescriptorAndNeverTakesAnothers(t *testing.T) {
	const descriptor = 900
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	listener, file, err := ListenAt(descriptor)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	defer file.Close()
	if _, _, err := ListenAt(descriptor); err == nil {
		t.Error("a second socket took the same descriptor")
	}
	conn, err := net.Dial("unix", Path(descriptor))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("it left %v behind (%v)", left, err)
	}
}
