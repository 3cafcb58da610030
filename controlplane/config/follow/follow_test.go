package follow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

// fixture watches files in a folder with polling off, so that only inotify events can end a wait.
type fixture struct {
	*Files
	t      *testing.T
	folder string
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	r := fixture{New(), t, t.TempDir()}
	r.poll.Stop()
	t.Cleanup(r.Close)
	return r
}

func (r fixture) path(name string) string { return filepath.Join(r.folder, name) }

func (r fixture) write(name, content string) {
	testbed.Must(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	testbed.Must(r.t, os.WriteFile(r.path(name), []byte(content), 0o600))
}

func (r fixture) rename(from, to string)   { testbed.Must(r.t, os.Rename(r.path(from), r.path(to))) }
func (r fixture) link(name, target string) { testbed.Must(r.t, os.Symlink(target, r.path(name))) }

func (r fixture) read(name string) (string, error) {
	r.BeginRound()
	defer r.Prune()
	var content []byte
	err := r.Read(r.path(name), func(file io.Reader) (err error) {
		content, err = io.ReadAll(file)
		return err
	})
	return string(content), err
}

func (r fixture) checkContent(name, want string) {
	r.t.Helper()
	if got, err := r.read(name); got != want || err != nil {
		r.t.Fatalf("got %q and %v, want %q", got, err, want)
	}
}

func (r fixture) wakes(within time.Duration) bool {
	ctx, cancel := context.WithTimeout(r.t.Context(), within)
	defer cancel()
	return r.Wait(ctx, nil) == nil
}

func (r fixture) waitForContent(name, want string) {
	r.t.Helper()
	if !r.wakes(testbed.Timeout) {
		r.t.Fatal("the change went unnoticed")
	}
	r.checkContent(name, want)
}

func TestEachWayOfSavingIsNoticedEveryTime(t *testing.T) {
	for name, save := range map[string]func(r fixture, content string){
		"in place":      func(r fixture, content string) { r.write("etc/file", content) },
		"renamed over":  func(r fixture, content string) { r.write("etc/new", content); r.rename("etc/new", "etc/file") },
		"with a backup": func(r fixture, content string) { r.rename("etc/file", "etc/file~"); r.write("etc/file", content) },
		"a new folder": func(r fixture, content string) {
			r.write("new/file", content)
			r.rename("etc", content)
			r.rename("new", "etc")
		},
		"behind a link": func(r fixture, content string) {
			r.write("store/file", content)
			if content == "1" {
				r.link("etc/new", "../store/file")
				r.rename("etc/new", "etc/file")
			}
		},
		"as Kubernetes does": func(r fixture, content string) {
			r.write("etc/.."+content+"/file", content)
			r.link("etc/..data_tmp", ".."+content)
			r.rename("etc/..data_tmp", "etc/..data")
			if content == "1" {
				r.link("etc/new", "..data/file")
				r.rename("etc/new", "etc/file")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			r.write("etc/file", "0")
			r.checkContent("etc/file", "0")
			for _, content := range []string{"1", "2", "3"} {
				save(r, content)
				r.waitForContent("etc/file", content)
			}
		})
	}
}

func TestAFileIsNoticedWhenItComesWithItsFolders(t *testing.T) {
	r := newFixture(t)
	if _, err := r.read("a/b/file"); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("got %v", err)
	}
	r.write("a/b/file", "here")
	r.waitForContent("a/b/file", "here")
}

func TestALoopOfLinksIsAnError(t *testing.T) {
	r := newFixture(t)
	r.link("a", "b/x")
	r.link("b", "a/x")
	if _, err := r.read("a"); err == nil {
		t.Error("it was read")
	}
}

func TestChangesToUnwatchedFilesAreIgnored(t *testing.T) {
	r := newFixture(t)
	r.write("file", "0")
	r.write("old/file", "0")
	r.checkContent("old/file", "0")
	r.checkContent("file", "0")
	r.write("old/file", "1")
	r.write("audit.jsonl", "1")
	if r.wakes(5 * maxDebounceTime) {
		t.Error("it woke")
	}
}

func TestPollingFindsAChangeThatInotifyDoesNotReport(t *testing.T) {
	r := newFixture(t)
	r.write("elsewhere/file", "0")
	testbed.Must(t, os.Link(r.path("elsewhere/file"), r.path("file")))
	r.checkContent("file", "0")
	r.poll.Reset(debounceTime)
	if r.wakes(5 * debounceTime) {
		t.Error("it woke with no change")
	}
	r.write("elsewhere/file", "11")
	r.waitForContent("file", "11")
}

func TestAFileIsNotReadUntilItsWriterClosesIt(t *testing.T) {
	for _, c := range []struct {
		name, written  string
		owned, earlier bool
	}{
		{name: "opened before it was followed", written: "file", owned: true, earlier: true},
		{name: "another user's", written: "file"},
		{name: "another user's, renamed while open", written: "new"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newFixture(t)
			if !c.owned {
				r.hasWriter = func(*os.File) (bool, bool) { return false, false }
			}
			r.write("file", "0")
			if !c.earlier {
				r.checkContent("file", "0")
			}
			writer, err := os.Create(r.path(c.written))
			testbed.Must(t, err)
			fmt.Fprint(writer, "half")
			r.rename(c.written, "file")
			if _, err := r.read("file"); !errors.Is(err, ErrBeingWritten) {
				t.Fatalf("got %v", err)
			}
			fmt.Fprint(writer, " and half")
			testbed.Must(t, writer.Close())
			r.waitForContent("file", "half and half")
		})
	}
}

func TestAFileThatIsRewrittenDuringTheReadIsNotTrusted(t *testing.T) {
	r := newFixture(t)
	r.write("file", "0")
	err := r.Read(r.path("file"), func(io.Reader) error {
		r.write("file", "11")
		return nil
	})
	if !errors.Is(err, ErrBeingWritten) {
		t.Errorf("got %v", err)
	}
}

func TestASaveInPlaceIsRememberedWhileTheFileIsMissing(t *testing.T) {
	r := newFixture(t)
	r.write("etc/file", "whole")
	r.checkContent("etc/file", "whole")
	r.write("etc/file", "wh")
	r.waitForContent("etc/file", "wh")

	r.rename("etc", "away")
	_, err := r.read("etc/file")
	testbed.WantError(t, err, "no such file")
	r.rename("away", "etc")
	r.checkContent("etc/file", "wh")
	if !r.WrittenInPlace(r.path("etc/file")) {
		t.Error("it counts as renamed into place")
	}
}
