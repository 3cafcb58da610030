package admission

import (
	"testing"

	"github.com/headgate/headgate/filter/clientip"
)

func TestANewcomerToAFullRoomDisplacesTheOldest(t *testing.T) {
	room, evicted := NewQueue(2, 2), ""
	enter := func(name string) *Ticket { return room.Enter(clientip.Address{}, func() { evicted += name }) }
	a, b := enter("a"), enter("b")
	b.Leave()
	enter("c")
	if evicted != "" {
		t.Errorf("%s had to go while there was room", evicted)
	}
	enter("d")
	a.Leave() // which frees nothing more
	enter("e")
	if evicted != "ac" {
		t.Errorf("%q had to go, want a and then c", evicted)
	}
}
