package config

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/headgate/headgate/config/follow"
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
	Refused  bool      // the files have changed since, and cannot be served
	HeldBack []string  // the subscriptions that the configuration in force holds back
	Problems []string  // what is wrong with the files as they stand, a line each
}

// Watcher keeps loading a configuration as its files change.
type Watcher struct {
	path        string
	log         *slog.Logger
	onLoad      func(*Config)
	readSecrets func(*loader)
	files       *follow.Files

	last   served
	status atomic.Pointer[Status]
	warned map[string]bool
	done   chan struct{}
}

// Watch loads a configuration, and then again whenever it or a secret that it names changes, and on SIGHUP, until ctx
// ends. It gives onLoad each one that can be served: the first before it returns, and the others one at a time.
// It logs what is wrong with the rest. A mistake inside a subscription refuses no load: see [Config.HeldBack].
func Watch(ctx context.Context, path string, log *slog.Logger, onLoad func(*Config)) (*Watcher, error) {
	return watch(ctx, &Watcher{path: path, log: log, onLoad: onLoad, readSecrets: (*loader).readAllSecrets})
}

// WatchGroup is [Watch] for one group, as [LoadGroup] loads it. The empty name stands for the only group at the start.
func WatchGroup(ctx context.Context, path, group string, log *slog.Logger, onLoad func(*Config)) (*Watcher, error) {
	return watch(ctx, &Watcher{path: path, log: log, onLoad: onLoad, readSecrets: func(l *loader) {
		if l.keepOnly(group); l.unchosen == nil {
			group = l.groups[0].Name
		}
	}})
}

func watch(ctx context.Context, w *Watcher) (*Watcher, error) {
	w.files, w.done = follow.New(), make(chan struct{})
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
		for w.files.Await(ctx, hangups) == nil {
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
		if loaded, err := w.load(); !w.files.Unfinished() || w.files.Await(ctx, nil) != nil {
			return loaded, err
		}
	}
}

func (w *Watcher) load() (*Config, error) {
	w.files.Begin()
	l, err := check(w.files.Read, w.path, filepath.Dir(w.path))
	if err != nil {
		return nil, err
	}
	l.checkWhole(w.last)
	w.readSecrets(l)
	faulty, confined := l.faultySubscriptions()
	if !confined || l.unchosen != nil {
		return nil, l.refusal()
	}
	known := deriveVerifiers(l.passwords, w.last.verifiers)
	l.holdBack(faulty, w.last)
	loaded := l.config()
	loaded.HeldBack, loaded.Faults = sortedNames(faulty), l.mistakes.sorted(l.path)
	w.last = l.served(known)
	w.files.Prune()
	return loaded, nil
}

func (w *Watcher) accept(loaded *Config) {
	status := Status{Loaded: time.Now(), HeldBack: loaded.HeldBack}
	for _, fault := range loaded.Faults {
		status.Problems = append(status.Problems, fault.String())
	}
	w.report(status, "holding back a subscription: it gains nothing until this is put right")
	w.onLoad(loaded)
	w.warn(loaded.Warnings)
}

func (w *Watcher) refuse(err error) {
	status := w.Status()
	status.Refused, status.Problems = true, strings.Split(err.Error(), "\n")
	w.report(status, "keeping the last good configuration")
}

// report logs the problems, unless they are those of the load before.
func (w *Watcher) report(status Status, outcome string) {
	if before := w.Status(); before.Refused != status.Refused || !slices.Equal(before.Problems, status.Problems) {
		for _, problem := range status.Problems[:min(len(status.Problems), maxLogged)] {
			w.log.Error(outcome, "problem", problem, "problems", len(status.Problems))
		}
	}
	w.status.Store(&status)
}

// warn logs the warnings that the load before did not have, on whichever line.
func (w *Watcher) warn(warnings []Problem) {
	before, logged := w.warned, 0
	w.warned = map[string]bool{}
	once := func(key, message, problem string) {
		if w.warned[key] = true; !before[key] && logged < maxLogged {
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
