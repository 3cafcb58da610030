package config

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/headgate/headgate/controlplane/config/follow"
	"github.com/headgate/headgate/internal/secret"
)

const (
	// startTimeout is how long the first load waits for a writer to close a file.
	startTimeout = 2 * time.Second
	// maxLogged bounds the problems, and the warnings, that one load logs.
	maxLogged = 20
)

// Status is the outcome of the latest load.
type Status struct {
	Loaded   time.Time // when the active configuration was loaded
	Refused  bool      // all or part of the files was rejected, not counting held-back subscriptions
	HeldBack []string  // the subscriptions that the active configuration holds back
	Problems []string  // the problems in the files as they are now, one line each
}

// Watcher keeps loading a configuration as its files change.
type Watcher struct {
	reloader
	log    *slog.Logger
	onLoad func(*Config)

	active *Config
	status atomic.Pointer[Status]
	logged map[string]bool // the problems of the previous load
	warned map[string]bool
	done   chan struct{}
}

// Watch loads a configuration, and reloads it on SIGHUP and whenever it or one of its secrets changes, until ctx ends. It calls
// onLoad with each version that can be served: the first before it returns, and the others one at a time. It logs the errors of
// the versions that it rejects. An error inside a subscription does not reject a load: see [Config.HeldBack].
func Watch(ctx context.Context, path string, log *slog.Logger, onLoad func(*Config)) (*Watcher, error) {
	return watch(ctx, reloader{path: path, readSecrets: (*loader).readAllSecrets}, log, onLoad)
}

// WatchGroup is [Watch] for one group, as [LoadGroup] loads it. An empty name selects the group that is the only one at the start.
func WatchGroup(ctx context.Context, path, group string, log *slog.Logger, onLoad func(*Config)) (*Watcher, error) {
	return watch(ctx, reloader{path: path, readSecrets: func(l *loader) {
		l.selectGroup(group)
		if l.groupErr == nil {
			group = l.groups[0].Name
		}
	}}, log, onLoad)
}

func watch(ctx context.Context, r reloader, log *slog.Logger, onLoad func(*Config)) (*Watcher, error) {
	r.files = follow.New()
	w := &Watcher{reloader: r, log: log, onLoad: onLoad, done: make(chan struct{})}
	w.status.Store(&Status{})
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	stop := func() {
		signal.Stop(hangups)
		w.files.Close()
		close(w.done)
	}
	first, err := w.loadFirst(ctx)
	if err != nil {
		stop()
		return nil, err
	}
	w.accept(first)
	go func() {
		defer stop()
		for w.waitForChange(ctx, hangups) == nil {
			w.reload()
		}
	}()
	return w, nil
}

// Status may be called from any goroutine, once Watch has returned.
func (w *Watcher) Status() Status { return *w.status.Load() }

// Wait returns once the context has ended and onLoad will not be called again.
func (w *Watcher) Wait() { <-w.done }

// loadFirst retries the first load while a file is being written, for at most startTimeout.
func (w *Watcher) loadFirst(ctx context.Context) (*Config, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		scratch := w.reloader // A copy, so that only the last try is remembered as accepted.
		loaded, err := scratch.load()
		if w.files.Unfinished() {
			waitErr := w.files.Wait(ctx, nil)
			if waitErr == nil {
				continue
			}
		}
		w.reloader = scratch
		return loaded, err
	}
}

// waitForChange returns nil when it is time for another load.
func (w *Watcher) waitForChange(ctx context.Context, hangups <-chan os.Signal) error {
	waiting := ctx
	if moment := w.active.RecheckAt; !moment.IsZero() {
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(ctx, moment)
		defer cancel()
	}
	_ = w.files.Wait(waiting, hangups) // It fails only when one of the contexts has ended.
	return ctx.Err()
}

func (w *Watcher) reload() {
	loaded, err := w.load()
	if err != nil {
		w.reject(err)
		return
	}
	w.accept(loaded)
	w.log.Info("reloaded the configuration", "file", w.path)
}

func (w *Watcher) accept(loaded *Config) {
	w.active = loaded
	w.updateStatus(time.Now(), nil)
	w.onLoad(loaded)
	w.logWarnings(loaded.Warnings)
}

// reject keeps the last good file active, and reloads the secrets that it refers to.
func (w *Watcher) reject(why error) {
	before := w.active
	previous, err := w.reloadLastGood()
	if err != nil {
		why = errors.Join(why, err)
		retry := *before
		retry.RecheckAt = time.Now().Add(secret.RevokeAfter)
		previous = &retry
	}
	w.active = previous
	w.updateStatus(w.Status().Loaded, strings.Split(why.Error(), "\n"))
	if !previous.equivalentTo(before) {
		w.onLoad(previous)
	}
}

// updateStatus sets the status, and logs the problems that the previous load did not have.
func (w *Watcher) updateStatus(loaded time.Time, rejections []string) {
	status := Status{Loaded: loaded, Refused: len(rejections) > 0 || w.active.Partial, HeldBack: w.active.HeldBack}
	before := w.logged
	logged := 0
	w.logged = map[string]bool{}
	listed := map[string]bool{}
	add := func(outcome, problem string) {
		if listed[problem] {
			return
		}
		listed[problem] = true
		w.logged[outcome+problem] = true
		status.Problems = append(status.Problems, problem)
		if !before[outcome+problem] && logged < maxLogged {
			w.log.Error(outcome, "problem", problem)
			logged++
		}
	}
	for _, reason := range rejections {
		add("keeping the last good configuration", reason)
	}
	logged = 0
	for _, problem := range w.active.Errors {
		if strings.HasPrefix(problem.Setting, "subscriptions.") {
			add("holding back a subscription, in whole or in part", problem.String())
		} else {
			add("part of the configuration is not applied", problem.String())
		}
	}
	w.status.Store(&status)
}

// logWarnings logs the warnings that the previous load did not have. A warning that has only moved to another line is not new.
func (w *Watcher) logWarnings(warnings []Problem) {
	before := w.warned
	logged := 0
	w.warned = map[string]bool{}
	once := func(key, message, problem string) {
		w.warned[key] = true
		if !before[key] && logged < maxLogged {
			w.log.Warn(message, "problem", problem)
			logged++
		}
	}
	if err := w.files.WatchError(); err != nil {
		once(err.Error(), "changes may take a second to be noticed", err.Error())
	}
	for _, warning := range warnings {
		once(warning.Setting+warning.Message, "the configuration has a warning", warning.String())
	}
}
