//go:build e2e

package console_test

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func updatesUnderFocus(s *system) {
	s.subscribe("watched", nil)
	s.save()
	s.visit("/subscriptions")
	const link = `document.querySelector('main a[href$="=watched"]')`
	for presses := 0; s.eval(`document.activeElement === `+link) != true; presses++ {
		if presses == 30 {
			s.t.Fatal("Tab does not reach the link")
		}
		s.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": "Tab", "windowsVirtualKeyCode": 9})
	}
	s.connect(s.east, "127.0.7.1", "watched")
	s.await(stateOf("watched", "fine"), "Connected")
	if s.eval(`document.activeElement === `+link) != true {
		s.t.Error("the update has taken the focus from the link")
	}

	s.eval(`document.activeElement.blur()`)
	centre := s.eval(`(box => ({x: box.x + box.width / 2, y: box.y + box.height / 2}))(` + link + `.getBoundingClientRect())`).(object)
	s.call("Input.dispatchMouseEvent", testbed.With(centre, object{"type": "mouseMoved"}))
	if s.eval(link+`.matches(":hover")`) != true {
		s.t.Fatal("the mouse is not on the link")
	}
	s.fail(1, s.west, "127.0.7.2", "watched", "wrong")
	s.await(stateOf("watched", "bad"), "Wrong password")
}

// offScreen lists the elements with text that reach past the window's side, even inside a box that scrolls.
const offScreen = `[...document.querySelectorAll("body *")].filter(e => {
	const box = e.getBoundingClientRect();
	return e.innerText && box.width > 1 && (box.right > innerWidth + 1 || e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 1);
}).map(e => e.tagName + "." + e.className + ": " + e.innerText.slice(0, 40)).join("\n")`

func narrowPage(s *system) {
	const name = "a-partner-with-quite-a-long-name-of-its-own"
	s.publish("narrow", object{"messagesPerSecond": 5}, nil)
	s.subscribe(name, object{"produce": []string{"narrow"}})
	s.save()
	testbed.Output(s.t, pipeLines(500, s.kcat(name, testbed.Password(name), "-P", "-t", "narrow")...)...)
	testbed.MustAsk[*kmsg.MetadataResponse](s.t, s.connect(s.east, "127.0.8.1", name), testbed.MetadataRequest(12, strings.Repeat("wide", 60)))
	s.fail(2, s.east, "127.0.8.2", name, "wrong")

	s.resize(390, 500)
	defer s.resize(1280, 800)
	for _, page := range []struct{ path, shows string }{
		{"/", "of 5 records/s"}, {"/subscriptions", "of 5 records/s"}, {"/gateways", "west"}, {"/why?q=127.0.8.0/24", locked}, {"/why?q=" + name, locked},
	} {
		s.visit(page.path)
		s.await("main", page.shows)
		if outside := s.eval(offScreen); outside != "" {
			s.t.Errorf("on %s, these lie off screen:\n%s", page.path, outside)
		}
	}
	s.eval(`scrollTo(0, 300)`)
	// If text above changes its height, the browser keeps either the offset or what is in view.
	const offset, inView = `scrollY`, `document.querySelector(".findings").getBoundingClientRect().top`
	if scrolled := s.eval(offset); scrolled != 300.0 {
		s.t.Fatalf("the page scrolls only to %v", scrolled)
	}
	before := s.eval(inView)
	s.awaitRefresh()
	if after, scrolled := s.eval(inView), s.eval(offset); after != before && scrolled != 300.0 {
		s.t.Errorf("a refresh has scrolled the page to %v, and moved the findings from %v to %v", scrolled, before, after)
	}
}
