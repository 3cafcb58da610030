// Package kube follows a configuration that is kept in Kubernetes resources, and writes each one's status.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/headgate/headgate/config"
)

const (
	// gatherTime lets the resources of one `kubectl apply` arrive together.
	gatherTime = 20 * time.Millisecond
	// maxLogged bounds the problems that one load logs.
	maxLogged = 20
)

// Options say which namespaces hold the configuration.
type Options struct {
	// Namespace is the control plane's. Empty stands for the pod's, or the kubeconfig's.
	Namespace string
	// Teams are the further namespaces whose Subscriptions count.
	Teams []string
}

// Watcher keeps loading a configuration as its resources and Secrets change.
type Watcher struct {
	log        *slog.Logger
	onLoad     func(*config.Config)
	assembler  config.Assembler
	namespaces namespaces
	statuses   *statusWriter
	reach      *reach
	changed    chan struct{}
	status     atomic.Pointer[config.Status]
}

// Watch gives onLoad the configuration once it has seen every resource, however long that takes, and then again after
// each change, until ctx ends. It finds the API server as kubectl does, or from inside a pod.
func Watch(ctx context.Context, options Options, log *slog.Logger, onLoad func(*config.Config)) (*Watcher, error) {
	controllerlog.SetLogger(logr.FromSlogHandler(log.Handler()))
	klog.SetSlogLogger(log)
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	server, err := connect(kubeconfig, log)
	if err != nil {
		return nil, err
	}
	usual, _, err := kubeconfig.Namespace()
	if err != nil {
		return nil, err
	}
	w := &Watcher{log: log, onLoad: onLoad, reach: server.reach, namespaces: namespaces{}, changed: make(chan struct{}, 1)}
	w.assembler.Home = cmp.Or(options.Namespace, usual)
	w.status.Store(&config.Status{})
	w.statuses = newStatusWriter(server.client, w.namespaces, log)
	context.AfterFunc(ctx, w.statuses.stop)

	log.Info("reading the resources", "server", server.config.Host, "namespace", w.assembler.Home)
	// Home comes first. An API server that is starting forbids everything, which must not pass for a closed namespace.
	for _, names := range [][]string{{w.assembler.Home}, options.Teams} {
		if err := w.open(ctx, server, names); err != nil {
			return nil, err
		}
	}
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	w.statuses.start(ctx)
	go w.follow(ctx)
	return w, nil
}

// Status may be called from any goroutine.
func (w *Watcher) Status() config.Status {
	status := *w.status.Load()
	if w.reach.lost.Load() {
		status.Problems = slices.Concat([]string{outOfReach}, status.Problems)
	}
	return status
}

// open returns when each namespace has been read, or is a team's that the control plane may not read.
func (w *Watcher) open(ctx context.Context, server *apiServer, names []string) (err error) {
	for _, name := range names {
		if w.namespaces[name] == nil {
			if w.namespaces[name], err = server.watch(ctx, name, w.log, w.notice); err != nil {
				return fmt.Errorf("watching namespace %s: %w", name, err)
			}
		}
	}
	for _, name := range names {
		if err := w.awaitRead(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) awaitRead(ctx context.Context, name string) error {
	forbidden := w.namespaces[name].forbidden
	if name == w.assembler.Home {
		forbidden = nil
	}
	for wait := time.Second; ; wait = min(2*wait, time.Minute) {
		select {
		case <-w.namespaces[name].synced:
			return nil
		case <-forbidden:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
			w.log.Info("serving nothing until the API server has sent every resource", "namespace", name)
		}
	}
}

// notice hears of every change. A status that is as this control plane would write it needs no new load.
func (w *Watcher) notice(statusOnly *object) {
	if statusOnly == nil || w.statuses.differs(statusOnly) {
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
}

func (w *Watcher) follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
		}
		time.Sleep(gatherTime)
		if err := w.load(ctx); err != nil && ctx.Err() == nil {
			status := *w.status.Load()
			status.Refused, status.Problems = true, []string{err.Error()}
			w.report(status)
		}
	}
}

func (w *Watcher) load(ctx context.Context) error {
	select {
	case <-w.changed: // This load sees it.
	default:
	}
	objects, unread, err := w.namespaces.list(ctx)
	if err != nil {
		return err
	}
	resources := make([]*config.Resource, len(objects))
	for i, o := range objects {
		resources[i] = o.resource()
	}
	loaded, verdicts, err := w.assembler.Assemble(resources, w.namespaces.secrets(ctx))
	if err != nil {
		return err
	}
	status := config.Status{Loaded: time.Now(), HeldBack: loaded.HeldBack}
	for _, name := range unread {
		status.Problems = append(status.Problems, fmt.Sprintf("namespace %s cannot be read, so its Subscriptions are not served; "+
			"give the control plane its Role there", name))
	}
	for _, fault := range loaded.Faults {
		status.Problems = append(status.Problems, fault.String())
	}
	w.report(status)
	w.onLoad(loaded)
	w.statuses.want(objects, verdicts)
	return nil
}

// report logs the first problems, unless the load before had them.
func (w *Watcher) report(status config.Status) {
	first := func(s config.Status) []string { return s.Problems[:min(len(s.Problems), maxLogged)] }
	for _, problem := range first(status) {
		if !slices.Contains(first(*w.status.Load()), problem) {
			w.log.Error("not all of the configuration is in force", "problem", problem, "problems", len(status.Problems))
		}
	}
	w.status.Store(&status)
}
