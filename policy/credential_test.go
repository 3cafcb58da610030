package policy

import "testing"

func TestTheRightPasswordIsHashedInFullOnceAndAWrongOneEachTime(t *testing.T) {
	c := &Credential{Verifier: NewVerifier("acme", "right")}
	if c.Accepts("wrong") || !c.Accepts("right") || c.Accepts("wrong") || c.Accepts("") {
		t.Fatal("a password was misjudged")
	}
	allocations := func(password string) float64 { return testing.AllocsPerRun(3, func() { c.Accepts(password) }) }
	if right, wrong := allocations("right"), allocations("wrong"); right > 3 || wrong < 10 {
		t.Errorf("the right password takes %v allocations, and a wrong one %v", right, wrong)
	}
}
