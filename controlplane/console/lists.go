package console

// What a page shows at most of each kind of list, so that its size does not grow with the fleet.
const (
	maxNames        = 5
	maxFindings     = 30
	maxUnidentified = 4
	maxClients      = 12
	maxRows         = 50
	// expansion multiplies a bound on the page that "and 10 more" leads to.
	expansion = 25
)

// list is the start of a longer one.
type list[T any] struct {
	Shown []T
	More  int
	// Link leads to the rest. It is empty if no page shows more.
	Link string
}

func firstOf[T any](all []T, most int, link string) list[T] {
	return list[T]{all[:min(len(all), most)], max(0, len(all)-most), link}
}

// bounds are those of one page's lists.
type bounds struct {
	factor int
	link   string
}

// boundsOf takes the page's own address, ending in ? or &.
func (r *request) boundsOf(self string) bounds {
	if r.expanded {
		return bounds{factor: expansion}
	}
	return bounds{1, self + "all"}
}

func bounded[T any](b bounds, all []T, most int) list[T] { return firstOf(all, most*b.factor, b.link) }

func convert[T, U any](from list[T], each func(T) U) list[U] {
	to := list[U]{More: from.More, Link: from.Link}
	for _, one := range from.Shown {
		to.Shown = append(to.Shown, each(one))
	}
	return to
}

func filtered[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
