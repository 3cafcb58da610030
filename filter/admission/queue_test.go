package admission

import (
	"testing"

	"github.com/headgate/headgate/filter/clientip"
)

func TestAFullQueueEvictsTheOldest(t *testing.T) {
	queue, evicted := NewQueue(2, 2), ""
	enter := func(name string) *Ticket { return queue.Enter(clientip.Address{}, func() { evicted += name }) }
	a, b := enter("a"), enter("b")
	b.Leave()
	enter("c")
	if evicted != "" {
		t.Errorf("%s was evicted before the queue was full", evicted)
	}
	enter("d")
	a.Leave() // which frees nothing more
	enter("e")
	if evicted != "ac" {
		t.Errorf("%q were evicted, want a and then c", evicted)
	}
}
