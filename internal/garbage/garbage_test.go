package garbage

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func awaitPercent(t *testing.T, want uint64) {
	t.Helper()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		runtime.GC()
		metrics.Read(percent)
		if percent[0].Value.Uint64() == want {
			return
		}
	}
	t.Fatalf("GOGC is %d, want %d", percent[0].Value.Uint64(), want)
}

func TestALargeHeapIsCollectedSoonerUntilItShrinks(t *testing.T) {
	Limit()
	frames := make([]byte, 3*maxGarbage)
	awaitPercent(t, minPercent)
	runtime.KeepAlive(frames)
	awaitPercent(t, defaultPercent)
}
