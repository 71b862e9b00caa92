package spool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Drain sends and deletes the segments that no other process holds, oldest first. After an error, or a crash,
// a segment is sent again from its start.
func (s *Spool) Drain(send func([]Entry) error) error {
	paths, err := s.seal()
	for _, path := range paths {
		if err == nil {
			err = s.drainSegment(path, send)
		}
	}
	if err == nil && paths != nil {
		_, err = s.seal()
	}
	return err
}

// seal ends the segment that is being written, lists them all, and takes the folder's size from them.
func (s *Spool) seal() (paths []string, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.active != nil {
		s.active.close()
		s.active = nil
	}
	files, err := os.ReadDir(s.dir)
	var bytes int64
	for _, file := range files {
		if info, err := file.Info(); err == nil && strings.HasSuffix(file.Name(), extension) {
			paths, bytes = append(paths, filepath.Join(s.dir, file.Name())), bytes+info.Size()
		}
	}
	s.joining.Lock()
	defer s.joining.Unlock()
	if s.waiting != nil {
		bytes += int64(len(s.waiting.frames))
	}
	s.bytes.Store(bytes)
	return paths, err
}

func (s *Spool) drainSegment(path string, send func([]Entry) error) error {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	locked, err := lock.TryLock()
	var frames []byte
	if locked {
		frames, err = os.ReadFile(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another process has sent it
	}
	if err != nil || !locked {
		return err
	}
	if entries := readFrames(path, frames); entries != nil {
		if err := send(entries); err != nil {
			return err
		}
	}
	s.bytes.Add(-int64(len(frames)))
	return os.Remove(path)
}
