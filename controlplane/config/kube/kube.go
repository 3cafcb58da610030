// Package kube watches a configuration that is stored in Kubernetes resources, and writes each resource's status.
package kube

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/headgate/headgate/controlplane/config"
)

const (
	// debounceTime lets the resources of one `kubectl apply` arrive together.
	debounceTime = 20 * time.Millisecond
	// maxLogged bounds the problems that one load logs.
	maxLogged = 20
)

// Options say which namespaces have the configuration.
type Options struct {
	// Namespace is the control plane's. If it is empty, the pod's or the kubeconfig's namespace is used.
	Namespace string
	// Teams are the other namespaces whose Subscriptions are served.
	Teams []string
}

// Watcher keeps loading a configuration as its resources and Secrets change.
type Watcher struct {
	log        *slog.Logger
	onLoad     func(*config.Config)
	assembler  config.Assembler
	namespaces []*namespace
	statuses   *statusWriter
	changed    chan struct{}
	recheck    <-chan time.Time // nil unless a reload is scheduled, as for a certificate's expiry
	status     atomic.Pointer[config.Status]
}

// Watch gives onLoad the configuration once it has seen every resource, however long that takes, and then again after
// each change, until ctx ends. It finds the API server as kubectl does, or from inside a pod.
func Watch(ctx context.Context, options Options, log *slog.Logger, onLoad func(*config.Config)) (*Watcher, error) {
	controllerlog.SetLogger(logr.FromSlogHandler(log.Handler()))
	klog.SetSlogLogger(log)
	server, err := connect(options.Namespace)
	if err != nil {
		return nil, err
	}
	w := &Watcher{log: log, onLoad: onLoad, assembler: config.Assembler{Home: server.home}, changed: make(chan struct{}, 1)}
	names := append([]string{server.home}, options.Teams...)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if len(validation.IsDNS1123Label(name)) > 0 { // An empty name would mean all namespaces.
			return nil, fmt.Errorf("%q is not a namespace's name", name)
		}
		w.namespaces = append(w.namespaces, newNamespace(name, server, log, w.onChange))
	}
	w.status.Store(&config.Status{})
	w.statuses = newStatusWriter(server.client, w.namespaces, log)
	context.AfterFunc(ctx, w.statuses.stop)

	log.Info("reading the resources", "server", server.config.Host, "namespace", server.home)
	if err := w.waitForCaches(ctx); err != nil {
		return nil, err
	}
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	w.statuses.start(ctx)
	go w.run(ctx)
	return w, nil
}

// Status may be called from any goroutine.
func (w *Watcher) Status() config.Status {
	status := *w.status.Load()
	var stale []string
	for _, n := range w.namespaces {
		if n.cache.Load() != nil && n.reachability.isFailing() {
			stale = append(stale, n.name)
		}
	}
	if len(stale) > 0 {
		problem := "the API server is unreachable or denies access, so no change arrives, revocations included, from: " + strings.Join(stale, ", ")
		status.Problems = append([]string{problem}, status.Problems...)
	}
	return status
}

// waitForCaches starts the caches, and returns when each namespace has been read or is a team's that the control plane may not
// read.
func (w *Watcher) waitForCaches(ctx context.Context) error {
	for _, n := range w.namespaces {
		go func() {
			if err := n.run(ctx); err != nil && ctx.Err() == nil {
				n.log.Error("stopped watching a namespace", "error", err)
			}
		}()
	}
	for waiting, wait := w.namespaces, time.Second; len(waiting) > 0; {
		select {
		case <-waiting[0].ready:
			waiting = waiting[1:]
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
			waiting[0].log.Info("serving nothing until the API server has sent every resource")
			wait = min(2*wait, time.Minute)
		}
	}
	return nil
}

// onChange is called for every change. If only a status has changed, and it is what this control plane would write, no load is
// needed.
func (w *Watcher) onChange(statusOnly *object) {
	if statusOnly == nil || w.statuses.differs(statusOnly) {
		wake(w.changed)
	}
}

func (w *Watcher) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
		case <-w.recheck:
		}
		time.Sleep(debounceTime)
		if err := w.load(ctx); err != nil && ctx.Err() == nil {
			status := *w.status.Load()
			status.Refused = true
			status.Problems = []string{err.Error()}
			w.report(status)
		}
	}
}

func (w *Watcher) load(ctx context.Context) error {
	select {
	case <-w.changed: // This load includes that change.
	default:
	}
	seen := snapshotOf(w.namespaces)
	objects, err := seen.objects(ctx)
	if err != nil {
		return err
	}
	resources := make([]*config.Resource, len(objects))
	for i, o := range objects {
		resources[i] = o.resource(len(seen) < len(w.namespaces))
	}
	loaded, results, err := w.assembler.Assemble(resources, seen.secrets(ctx, w.assembler.Home))
	if err != nil {
		return err
	}
	w.recheck = nil
	if !loaded.RecheckAt.IsZero() {
		w.recheck = time.After(time.Until(loaded.RecheckAt))
	}
	status := config.Status{Loaded: time.Now(), Refused: loaded.Partial, HeldBack: loaded.HeldBack}
	for _, n := range w.namespaces {
		if seen[n.name] == nil {
			status.Problems = append(status.Problems, fmt.Sprintf("namespace %s cannot be read, so its Subscriptions are not served; "+
				"give the control plane its Role there", n.name))
		}
	}
	for _, problem := range loaded.Errors {
		status.Problems = append(status.Problems, problem.String())
	}
	w.report(status)
	w.onLoad(loaded)
	w.statuses.setResults(objects, results)
	return nil
}

// report sets the status, and logs its first problems unless the previous load had them.
func (w *Watcher) report(status config.Status) {
	first := func(s config.Status) []string { return s.Problems[:min(len(s.Problems), maxLogged)] }
	for _, problem := range first(status) {
		if !slices.Contains(first(*w.status.Load()), problem) {
			w.log.Error("part of the configuration is not applied", "problem", problem, "problems", len(status.Problems))
		}
	}
	w.status.Store(&status)
}
