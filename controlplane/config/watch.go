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
	// startPatience is how long the first load waits for a file's writer.
	startPatience = 2 * time.Second
	// maxLogged bounds the problems, and the warnings, that one load logs.
	maxLogged = 20
)

// Status is how the latest load went.
type Status struct {
	Loaded   time.Time // when the configuration in force was loaded
	Refused  bool      // the files cannot be served as they stand, whether in whole or in part, subscriptions aside
	HeldBack []string  // the subscriptions that the configuration in force holds back
	Problems []string  // what is wrong with the files as they stand, a line each
}

// Watcher keeps loading a configuration as its files change.
type Watcher struct {
	reloader
	log    *slog.Logger
	onLoad func(*Config)

	inForce *Config
	status  atomic.Pointer[Status]
	logged  map[string]bool // the problems of the load before
	warned  map[string]bool
	done    chan struct{}
}

// Watch loads a configuration, and then again whenever it or a secret that it names changes, and on SIGHUP, until ctx
// ends. It gives onLoad each one that can be served: the first before it returns, and the others one at a time.
// It logs what is wrong with the rest. A mistake inside a subscription refuses no load: see [Config.HeldBack].
func Watch(ctx context.Context, path string, log *slog.Logger, onLoad func(*Config)) (*Watcher, error) {
	return watch(ctx, reloader{path: path, readSecrets: (*loader).readAllSecrets}, log, onLoad)
}

// WatchGroup is [Watch] for one group, as [LoadGroup] loads it. The empty name stands for the only group at the start.
func WatchGroup(ctx context.Context, path, group string, log *slog.Logger, onLoad func(*Config)) (*Watcher, error) {
	return watch(ctx, reloader{path: path, readSecrets: func(l *loader) {
		l.keepOnly(group)
		if l.unchosen == nil {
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
		for w.await(ctx, hangups) == nil {
			if loaded, err := w.load(); err != nil {
				w.refuse(err)
			} else {
				w.accept(loaded)
				w.log.Info("reloaded the configuration", "file", w.path)
			}
		}
	}()
	return w, nil
}

// Status may be called from any goroutine, once Watch has returned.
func (w *Watcher) Status() Status { return *w.status.Load() }

// Wait returns once the context has ended and onLoad will not be called again.
func (w *Watcher) Wait() { <-w.done }

func (w *Watcher) loadFirst(ctx context.Context) (*Config, error) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for {
		attempt := w.reloader // Only the one that is served counts as in force.
		loaded, err := attempt.load()
		if !w.files.Unfinished() || w.files.Await(ctx, nil) != nil {
			w.reloader = attempt
			return loaded, err
		}
	}
}

// await returns nil when it is time for another load.
func (w *Watcher) await(ctx context.Context, hangups <-chan os.Signal) error {
	waiting := ctx
	if moment := w.inForce.RecheckAt; !moment.IsZero() {
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(ctx, moment)
		defer cancel()
	}
	_ = w.files.Await(waiting, hangups) // It fails only when one of the contexts has ended.
	return ctx.Err()
}

func (w *Watcher) accept(loaded *Config) {
	w.inForce = loaded
	w.report(time.Now(), nil)
	w.onLoad(loaded)
	w.warn(loaded.Warnings)
}

// refuse keeps the file in force, and goes on following the secrets that it names.
func (w *Watcher) refuse(why error) {
	before := w.inForce
	former, err := w.loadFormer()
	if err != nil {
		why = errors.Join(why, err)
		retry := *before
		retry.RecheckAt = time.Now().Add(secret.RevokeAfter)
		former = &retry
	}
	w.inForce = former
	w.report(w.Status().Loaded, strings.Split(why.Error(), "\n"))
	if !former.servesLike(before) {
		w.onLoad(former)
	}
}

// report sets the status, and logs the problems that the load before did not have.
func (w *Watcher) report(loaded time.Time, refusals []string) {
	status := Status{Loaded: loaded, Refused: len(refusals) > 0 || w.inForce.Partial, HeldBack: w.inForce.HeldBack}
	before, logged := w.logged, 0
	w.logged = map[string]bool{}
	listed := map[string]bool{}
	add := func(outcome, problem string) {
		if listed[problem] {
			return
		}
		listed[problem], w.logged[outcome+problem] = true, true
		status.Problems = append(status.Problems, problem)
		if !before[outcome+problem] && logged < maxLogged {
			w.log.Error(outcome, "problem", problem)
			logged++
		}
	}
	for _, refusal := range refusals {
		add("keeping the last good configuration", refusal)
	}
	logged = 0
	for _, fault := range w.inForce.Faults {
		if strings.HasPrefix(fault.Setting, "subscriptions.") {
			add("holding back a subscription, in whole or in part", fault.String())
		} else {
			add("not all of the configuration is in force", fault.String())
		}
	}
	w.status.Store(&status)
}

// warn logs the warnings that the load before did not have, on whichever line.
func (w *Watcher) warn(warnings []Problem) {
	before, logged := w.warned, 0
	w.warned = map[string]bool{}
	once := func(key, message, problem string) {
		w.warned[key] = true
		if !before[key] && logged < maxLogged {
			w.log.Warn(message, "problem", problem)
			logged++
		}
	}
	if err := w.files.Unannounced(); err != nil {
		once(err.Error(), "changes may take a second to be noticed", err.Error())
	}
	for _, warning := range warnings {
		once(warning.Setting+warning.Message, "the configuration has a warning", warning.String())
	}
}
