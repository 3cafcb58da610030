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
	// Writing the same verdict again waits twice as long each time, in case a control plane of another version disagrees.
	firstWait, longestWait = 5 * time.Millisecond, time.Minute
)

// statusWriter brings each resource's status in line with the latest load, apart from the loads themselves.
//
// Every control plane writes, and none leads: they reach the same verdicts, and a write fails if another came first.
type statusWriter struct {
	client     client.Client
	namespaces []*namespace
	log        *slog.Logger
	queue      workqueue.TypedRateLimitingInterface[types.UID]

	mutex  sync.Mutex
	wanted map[types.UID]*judgement
}

// judgement is a verdict, with the version of the resource that it is about.
type judgement struct {
	of      *object
	verdict config.Verdict
}

// dueOn returns the status that the resource should now be given, if any.
func (j *judgement) dueOn(now *object) (status, bool) {
	if j == nil || !sameSpec(now.Unstructured, j.of.Unstructured) {
		return status{}, false // A load is on its way.
	}
	return now.status().after(j.verdict, now.GetGeneration())
}

func newStatusWriter(writer client.Client, all []*namespace, log *slog.Logger) *statusWriter {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](firstWait, longestWait)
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

func (w *statusWriter) judgementOf(uid types.UID) *judgement {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.wanted[uid]
}

// differs reports whether a resource's status is other than the latest load would have it.
func (w *statusWriter) differs(now *object) bool {
	j := w.judgementOf(now.GetUID())
	_, due := j.dueOn(now)
	return due || j == nil
}

// want takes a load's verdicts.
func (w *statusWriter) want(objects []*object, verdicts []config.Verdict) {
	wanted := make(map[types.UID]*judgement, len(objects))
	for i, o := range objects {
		wanted[o.GetUID()] = &judgement{o, verdicts[i]}
	}
	w.mutex.Lock()
	before := w.wanted
	w.wanted = wanted
	w.mutex.Unlock()
	for uid, was := range before {
		if is := wanted[uid]; is == nil || is.of.GetGeneration() != was.of.GetGeneration() || !reflect.DeepEqual(is.verdict, was.verdict) {
			w.queue.Forget(uid)
		}
	}
	for _, o := range objects {
		if _, due := wanted[o.GetUID()].dueOn(o); due {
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
	j := w.judgementOf(uid)
	if j == nil {
		return true
	}
	if err := client.IgnoreNotFound(w.write(ctx, j)); err != nil && ctx.Err() == nil {
		w.queue.AddRateLimited(uid)
		if !apierrors.IsConflict(err) {
			w.log.Warn("cannot write a status", "resource", j.of.resource(false).String(), "error", err)
		}
	}
	return true
}

func (w *statusWriter) write(ctx context.Context, j *judgement) (err error) {
	cached := viewOf(w.namespaces).get(ctx, versioned(j.of.kind), client.ObjectKeyFromObject(j.of))
	if cached == nil {
		return nil
	}
	next, due := j.dueOn(&object{j.of.kind, cached})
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
