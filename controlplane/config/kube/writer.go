package kube

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate/headgate/controlplane/config"
)

const (
	writers = 4
	// Writing the same result again backs off exponentially, in case a control plane of another version disagrees.
	minBackoff, maxBackoff = 5 * time.Millisecond, time.Minute
)

// statusWriter updates each resource's status to match the latest load, in the background.
//
// Every control plane writes, and there is no leader: they all get the same results, and a write fails if another came first.
type statusWriter struct {
	client     client.Client
	namespaces []*namespace
	log        *slog.Logger
	queue      workqueue.TypedRateLimitingInterface[types.UID]

	mutex   sync.Mutex
	results map[types.UID]*objectResult
}

// objectResult is a result, with the version of the resource that it is about.
type objectResult struct {
	object *object
	result config.Result
}

// pendingStatus returns the status that should now be written to the resource, if any.
func (j *objectResult) pendingStatus(now *object) (status, bool) {
	if j == nil || !sameSpec(now.Unstructured, j.object.Unstructured) {
		return status{}, false // The spec has changed, so another load will follow.
	}
	return now.status().withResult(j.result, now.GetGeneration())
}

func newStatusWriter(writer client.Client, all []*namespace, log *slog.Logger) *statusWriter {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](minBackoff, maxBackoff)
	return &statusWriter{client: writer, namespaces: all, log: log, queue: workqueue.NewTypedRateLimitingQueue(backoff)}
}

func (w *statusWriter) start(ctx context.Context) {
	for range writers {
		go func() {
			for w.writeNext(ctx) {
			}
		}()
	}
}

func (w *statusWriter) stop() { w.queue.ShutDown() }

func (w *statusWriter) resultOf(uid types.UID) *objectResult {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.results[uid]
}

// differs reports whether a resource's status differs from the result of the latest load.
func (w *statusWriter) differs(now *object) bool {
	j := w.resultOf(now.GetUID())
	_, due := j.pendingStatus(now)
	return due || j == nil
}

// setResults stores the results of a load, and queues the statuses that need writing.
func (w *statusWriter) setResults(objects []*object, results []config.Result) {
	wanted := make(map[types.UID]*objectResult, len(objects))
	for i, o := range objects {
		wanted[o.GetUID()] = &objectResult{o, results[i]}
	}
	w.mutex.Lock()
	before := w.results
	w.results = wanted
	w.mutex.Unlock()
	for uid, was := range before {
		if is := wanted[uid]; is == nil || is.object.GetGeneration() != was.object.GetGeneration() || !reflect.DeepEqual(is.result, was.result) {
			w.queue.Forget(uid)
		}
	}
	for _, o := range objects {
		if _, due := wanted[o.GetUID()].pendingStatus(o); due {
			w.queue.AddRateLimited(o.GetUID())
		}
	}
}

func (w *statusWriter) writeNext(ctx context.Context) bool {
	uid, stopped := w.queue.Get()
	if stopped {
		return false
	}
	defer w.queue.Done(uid)
	j := w.resultOf(uid)
	if j == nil {
		return true
	}
	if err := client.IgnoreNotFound(w.write(ctx, j)); err != nil && ctx.Err() == nil {
		w.queue.AddRateLimited(uid)
		if !apierrors.IsConflict(err) {
			w.log.Warn("cannot write a status", "resource", j.object.resource(false).String(), "error", err)
		}
	}
	return true
}

func (w *statusWriter) write(ctx context.Context, j *objectResult) (err error) {
	cached := snapshotOf(w.namespaces).get(ctx, versioned(j.object.kind), client.ObjectKeyFromObject(j.object))
	if cached == nil {
		return nil
	}
	next, due := j.pendingStatus(&object{j.object.kind, cached})
	if !due {
		return nil
	}
	updated := cached.DeepCopy()
	updated.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&next)
	if err != nil {
		return err
	}
	return w.client.Status().Update(ctx, updated)
}
