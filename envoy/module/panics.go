//go:build panics

package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
)

// This file is in no release. It lets a test make the module panic, through the logger that all its parts have.

func init() { log = slog.New(panicker{log.Handler(), os.Getenv("HEADGATE_TEST_PANICS")}) }

// panicker panics once for each trigger file that a test creates in its folder, and removes the file.
type panicker struct {
	slog.Handler
	folder string
}

// Enabled is asked about the debug level inside the hook in which a client authenticates.
func (p panicker) Enabled(ctx context.Context, level slog.Level) bool {
	if level == slog.LevelDebug {
		p.panicIfRequested("hook")
	}
	return p.Handler.Enabled(ctx, level)
}

// Handle panics if a trigger is named after the message, on whichever goroutine logs it.
func (p panicker) Handle(ctx context.Context, record slog.Record) error {
	p.panicIfRequested(strings.ReplaceAll(record.Message, "/", ""))
	return p.Handler.Handle(ctx, record)
}

func (p panicker) WithAttrs(attributes []slog.Attr) slog.Handler {
	return panicker{p.Handler.WithAttrs(attributes), p.folder}
}

func (p panicker) panicIfRequested(trigger string) {
	err := os.Remove(filepath.Join(p.folder, trigger))
	if err == nil {
		panic("a test ordered this: " + trigger)
	}
}
