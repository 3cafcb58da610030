package goruntime

/*
#include <sys/prctl.h>

// Between two hooks a worker is, to Go, in a long system call. So the runtime's monitor thread keeps taking its processor
// away, and each time goes back to polling every 20 µs, which costs more than the hooks themselves. The runtime has no
// setting for this, but the kernel may stretch a thread's sleeps by its timer slack, and threads inherit that. This runs
// before Go's own constructor starts the runtime's threads. The price is that Go's timers may be this much late.
enum { slack_nanoseconds = 10000000 };

__attribute__((constructor(101))) static void slacken(void) { prctl(PR_SET_TIMERSLACK, slack_nanoseconds); }

static void tighten(void) { prctl(PR_SET_TIMERSLACK, 0); }
*/
import "C"

// RestoreTimerSlack gives the thread that loaded the library its own slack back.
func RestoreTimerSlack() { C.tighten() }
