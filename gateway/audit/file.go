package audit

import (
	"bytes"
	"os"
	"syscall"
)

// file appends lines to whatever file has a path now, and so follows rotation without being told.
type file struct {
	path string
	open *os.File
	// partialLine is the start of a line that the disk had no room to finish.
	partialLine []byte
}

func openFile(path string) (*file, error) {
	f := &file{path: path}
	return f, f.reopen()
}

func (f *file) reopen() error {
	// Without O_NONBLOCK, opening a pipe that nobody reads would wait for ever.
	opened, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o640)
	if err != nil {
		return err
	}
	if f.open != nil {
		_ = f.open.Close() // nothing is buffered
	}
	f.open = opened
	return nil
}

// reopenIfRotated moves to a new file at the path, and reports whether what was written before is gone from it.
// Until one can be opened, the old file serves under its new name.
func (f *file) reopenIfRotated() (fresh bool, err error) {
	opened, err := f.open.Stat()
	if err != nil {
		return true, f.reopen()
	}
	if named, err := os.Stat(f.path); err == nil && os.SameFile(named, opened) {
		return opened.Mode().IsRegular() && opened.Size() == 0, nil
	}
	err = f.reopen()
	if err != nil && opened.Sys().(*syscall.Stat_t).Nlink > 0 {
		return false, nil
	}
	return true, err
}

// Write is given whole lines, or what an earlier call left of them.
func (f *file) Write(text []byte) (int, error) {
	fresh, err := f.reopenIfRotated()
	if err != nil {
		return 0, err
	}
	if fresh && len(f.partialLine) > 0 {
		if _, err := f.open.Write(f.partialLine); err != nil {
			return 0, err
		}
	}
	n, err := f.open.Write(text)
	f.partialLine = append(f.partialLine, text[:n]...)
	f.partialLine = bytes.Clone(f.partialLine[bytes.LastIndexByte(f.partialLine, '\n')+1:])
	return n, err
}

// missingNewline returns a newline if an earlier process left its last line unfinished, so that the next line stays valid.
func (f *file) missingNewline() []byte {
	info, err := f.open.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	reader, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer reader.Close()
	var last [1]byte
	if _, err := reader.ReadAt(last[:], info.Size()-1); err != nil || last[0] == '\n' {
		return nil
	}
	return []byte{'\n'}
}

func (f *file) Close() error { return f.open.Close() }
