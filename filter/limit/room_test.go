package limit

import "testing"

func TestANewcomerToAFullRoomDisplacesTheOldest(t *testing.T) {
	room, evicted := NewRoom(2, 2), ""
	enter := func(name string) *Place { return room.Enter(Address{}, func() { evicted += name }) }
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
