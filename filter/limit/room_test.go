package limit

import "testing"

func TestANewcomerToAFullRoomDisplacesTheOldest(t *testing.T) {
	room, evicted := NewRoom(2, 2), ""
	enter := func(name string) *Place { return room.Enter(Address{}, func() { evicted += name }) }
	a, b := enter("a"), enter("b")
	b.Leave()
	if enter("c"); evicted != "" {
		t.Errorf("%s had to go while there was room", evicted)
	}
	enter("d")
	a.Leave() // which frees nothing more
	if enter("e"); evicted != "ac" {
		t.Errorf("%q had to go, want a and then c", evicted)
	}
}
