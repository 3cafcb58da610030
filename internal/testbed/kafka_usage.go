package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// CPU returns the processor time that a broker has used. It leaves out the JIT compiler's threads, which are idle in a
// broker that has run for a long time.
func (k *Kafka) CPU(id int32) time.Duration {
	k.t.Helper()
	broker := k.Broker(id)
	used := broker.CPU()
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", broker.PID()))
	Must(k.t, err)
	for _, thread := range threads {
		name, _ := os.ReadFile(filepath.Join(thread, "comm")) // A thread may have ended, which no compiler does.
		if strings.Contains(string(name), "CompilerThre") {
			used -= k.threadCPU(thread)
		}
	}
	return used
}

func (k *Kafka) threadCPU(thread string) (used time.Duration) {
	k.t.Helper()
	stat, err := os.ReadFile(filepath.Join(thread, "schedstat"))
	Must(k.t, err)
	_, err = fmt.Sscan(string(stat), &used)
	Must(k.t, err)
	return used
}

var histogramTotal = regexp.MustCompile(`(?m)^Total +\d+ +(\d+)`)

// Heap returns the bytes that a broker's heap holds after a full collection.
func (k *Kafka) Heap(id int32) int {
	k.t.Helper()
	histogram := Output(k.t, "jcmd", strconv.Itoa(k.Broker(id).PID()), "GC.class_histogram")
	total := histogramTotal.FindStringSubmatch(histogram)
	if total == nil {
		k.t.Fatalf("jcmd gave no total:\n%s", Tail(histogram))
	}
	bytes, err := strconv.Atoi(total[1])
	Must(k.t, err)
	return bytes
}

// Sockets counts the sockets that a broker has open.
func (k *Kafka) Sockets(id int32) (sockets int) {
	k.t.Helper()
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", k.Broker(id).PID()))
	Must(k.t, err)
	for _, file := range files {
		target, _ := os.Readlink(file) // One that has just been closed does not count.
		if strings.HasPrefix(target, "socket:") {
			sockets++
		}
	}
	return sockets
}

// Segments counts the log segments that a broker has of a topic.
func (k *Kafka) Segments(id int32, topic string) int {
	k.t.Helper()
	segments, err := filepath.Glob(filepath.Join(k.LogDir(id), topic+"-[0-9]*", "*.log"))
	Must(k.t, err)
	return len(segments)
}
