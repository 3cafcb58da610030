package placement

import "testing"

func TestANewcomerToAFullCrowdDisplacesTheOldest(t *testing.T) {
	c, evicted := Crowd{Room: 2}, ""
	enter := func(name string) func() { return c.Enter(func() { evicted += name }) }
	leaveA, leaveB := enter("a"), enter("b")
	leaveB()
	if enter("c"); evicted != "" {
		t.Errorf("%s had to go while there was room", evicted)
	}
	enter("d")
	leaveA() // which frees nothing more
	if enter("e"); evicted != "ac" {
		t.Errorf("%q had to go, want a and then c", evicted)
	}
}
