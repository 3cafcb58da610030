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

// reloader loads one file again and again, and remembers what is in force.
type reloader struct {
	path        string
	files       *follow.Files
	readSecrets func(*loader)

	last    served
	sources recording // the file in force and its schemas
	text    string    // of the file in force
	// uncut is the longest text that saves in place have since cut short, or else the one in force. A writer that
	// closes the file between its parts must not get past the rule on the file's end.
	uncut string
}

// load reads the files as they stand. After an error, nothing has changed.
func (r *reloader) load() (*Config, error) {
	r.files.Begin()
	sources := recording{}
	l, err := check(sources.record(r.files.Read), r.path, filepath.Dir(r.path))
	if err != nil {
		return nil, err
	}
	inPlace := r.files.WrittenInPlace(r.path)
	r.read(l)
	faulty, confined := l.faultySubscriptions()
	if !confined || l.unchosen != nil {
		return nil, l.refusal()
	}
	if inPlace {
		if err := r.checkEnd(l); err != nil {
			return nil, err
		}
	}
	if !inPlace || !strings.HasPrefix(r.uncut, l.text) {
		r.uncut = l.text
	}
	r.sources, r.text = sources, l.text
	r.files.Prune()
	return r.serve(l, faulty), nil
}

// loadFormer loads the file in force again, with the passwords, admin token, clients' authorities and certificates
// as they stand. So no fault elsewhere delays a revocation or a renewal.
func (r *reloader) loadFormer() (*Config, error) {
	l, err := check(r.sources.replay, r.path, filepath.Dir(r.path))
	if err != nil {
		return nil, err
	}
	r.read(l)
	l.keepOtherSecrets()
	faulty, confined := l.faultySubscriptions()
	if !confined {
		return nil, l.refusal()
	}
	return r.serve(l, faulty), nil
}

func (r *reloader) read(l *loader) {
	starting := r.sources == nil
	l.readFile, l.tolerance = r.files.Read, newTolerance(r.last, func(*location) bool { return starting })
	r.readSecrets(l)
}

func (r *reloader) serve(l *loader, faulty map[string]bool) (loaded *Config) {
	loaded, r.last = l.serve(faulty)
	loaded.Faults = slices.Concat(l.mistakes.sorted(l.path), l.tolerance.tolerated.sorted(l.path), l.tolerance.outcomes.sorted(l.path))
	return loaded
}

// checkEnd refuses a save in place that may widen access by leaving out the file's former end. A writer that died or
// ran out of space leaves just that.
func (r *reloader) checkEnd(l *loader) error {
	if l.text == r.text {
		return nil
	}
	formers := []string{r.text}
	if r.uncut != r.text && strings.HasPrefix(r.uncut, l.text) {
		formers = append(formers, r.uncut)
	}
	for _, former := range formers {
		if setting, found := l.wideningOmission(former); found {
			return Problems{{File: r.path, Message: fmt.Sprintf("it was saved in place and may be cut short: %q is missing from its end, which may widen access, "+
				"so the save waits; if the change is meant, send SIGHUP or rename a new file into place", setting)}}
		}
	}
	return nil
}

// recording holds the content of files, by path.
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

// servesLike reports whether two loads of one text have the same result.
func (c *Config) servesLike(other *Config) bool {
	samePolicies := func(a, b *Group) bool {
		return slices.EqualFunc(a.Policies(), b.Policies(), func(a, b *api.Policy) bool { return proto.Equal(a, b) })
	}
	return slices.Equal(c.Faults, other.Faults) && maps.Equal(c.secrets.values, other.secrets.values) &&
		slices.EqualFunc(c.Groups, other.Groups, samePolicies)
}
