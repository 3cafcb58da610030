package config

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/follow"
)

// reloader loads one file repeatedly, and remembers the last version that it accepted.
type reloader struct {
	path        string
	files       *follow.Files
	readSecrets func(*loader)

	previous loadState
	sources  recording // the accepted file and its schemas
	text     string    // of the accepted file
	// longestText is the accepted text, or the longer one that saves in place have since truncated to it. Without it, a writer
	// that closes the file between two parts could get past checkTruncation.
	longestText string
}

// load reads the files as they are now. After an error, the accepted version is unchanged.
func (r *reloader) load() (*Config, error) {
	r.files.BeginRound()
	sources := recording{}
	l, err := parseAndValidate(sources.record(r.files.Read), r.path, filepath.Dir(r.path))
	if err != nil {
		return nil, err
	}
	inPlace := r.files.WrittenInPlace(r.path)
	r.read(l)
	invalid, onlySubscriptions := l.invalidSubscriptions()
	if !onlySubscriptions || l.groupErr != nil {
		return nil, l.err()
	}
	if inPlace {
		if err := r.checkTruncation(l); err != nil {
			return nil, err
		}
	}
	if !inPlace || !strings.HasPrefix(r.longestText, l.text) {
		r.longestText = l.text
	}
	r.sources = sources
	r.text = l.text
	r.files.Prune()
	return r.commit(l, invalid), nil
}

// reloadLastGood loads the accepted file again, with the current passwords, admin token, client CAs and certificates. That way an
// error elsewhere never delays a revocation or a renewal.
func (r *reloader) reloadLastGood() (*Config, error) {
	l, err := parseAndValidate(r.sources.replay, r.path, filepath.Dir(r.path))
	if err != nil {
		return nil, err
	}
	r.read(l)
	l.keepOtherSecrets()
	invalid, onlySubscriptions := l.invalidSubscriptions()
	if !onlySubscriptions {
		return nil, l.err()
	}
	return r.commit(l, invalid), nil
}

func (r *reloader) read(l *loader) {
	starting := r.sources == nil
	l.readFile = r.files.Read
	l.recovery = newRecovery(r.previous, func(*location) bool { return starting })
	r.readSecrets(l)
}

func (r *reloader) commit(l *loader, invalid map[string]bool) (loaded *Config) {
	loaded, r.previous = l.finish(invalid)
	loaded.Errors = slices.Concat(l.errors.sorted(l.path), l.recovery.tolerated.sorted(l.path), l.recovery.outcomes.sorted(l.path))
	return loaded
}

// checkTruncation rejects a save in place that may widen access by omitting the end of the previous file. See [omission].
func (r *reloader) checkTruncation(l *loader) error {
	if l.text == r.text {
		return nil
	}
	previousTexts := []string{r.text}
	if r.longestText != r.text && strings.HasPrefix(r.longestText, l.text) {
		previousTexts = append(previousTexts, r.longestText)
	}
	for _, previous := range previousTexts {
		if setting, found := l.wideningOmission(previous); found {
			return Problems{{File: r.path, Message: fmt.Sprintf("it was saved in place and may be cut short: %q is missing from its end, which may widen access, "+
				"so the change is not applied; if it is intended, send SIGHUP or rename a new file into place", setting)}}
		}
	}
	return nil
}

// recording has the content of the files that a load has read, by path.
type recording map[string][]byte

func (r recording) record(read readFunc) readFunc {
	return func(path string, consume func(io.Reader) error) error {
		var content bytes.Buffer
		err := read(path, func(file io.Reader) error { return consume(io.TeeReader(file, &content)) })
		if err == nil {
			r[path] = content.Bytes()
		}
		return err
	}
}

func (r recording) replay(path string, consume func(io.Reader) error) error {
	content, found := r[path]
	if !found {
		return &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return consume(bytes.NewReader(content))
}

// equivalentTo reports whether two loads of the same text have the same result.
func (c *Config) equivalentTo(other *Config) bool {
	samePolicies := func(a, b *Group) bool {
		return slices.EqualFunc(a.Policies(), b.Policies(), func(a, b *api.Policy) bool { return proto.Equal(a, b) })
	}
	return slices.Equal(c.Errors, other.Errors) && maps.Equal(c.secrets.values, other.secrets.values) &&
		slices.EqualFunc(c.Groups, other.Groups, samePolicies)
}
