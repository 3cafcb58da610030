package console

// What a page shows at most of each kind of list, so that its size does not grow with the fleet.
const (
	maxNames        = 5
	maxFindings     = 30
	maxUnidentified = 4
	maxClients      = 12
	maxRows         = 50
	// expansion multiplies each limit on the page that an "and 10 more" link leads to.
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

// listLimits scale the limits of one page's lists.
type listLimits struct {
	factor int
	link   string
}

// listLimitsFor takes the page's own URL, ending in ? or &.
func (r *request) listLimitsFor(self string) listLimits {
	if r.expanded {
		return listLimits{factor: expansion}
	}
	return listLimits{1, self + "all"}
}

func limited[T any](b listLimits, all []T, most int) list[T] {
	return firstOf(all, most*b.factor, b.link)
}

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
