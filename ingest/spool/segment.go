package spool

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// The extension has the format's version. A segment is a run of frames: a checksum of the rest,
// the partition, the lengths of the key and of the value, and then those two.
const (
	extension = ".spool1"
	headBytes = 16
)

// segment is a file that this process is writing, and has locked.
type segment struct {
	file  *os.File
	lock  *flock.Flock
	bytes int
}

// createSegment locks the file before it has the name by which others would find it.
func createSegment(dir string) (_ *segment, err error) {
	draft := filepath.Join(dir, fmt.Sprint(time.Now().UnixMicro(), "-", rand.Text()[:8]))
	s := &segment{lock: flock.New(draft)}
	if s.file, err = os.OpenFile(draft, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err != nil {
		return nil, err
	}
	if err := errors.Join(s.lock.Lock(), os.Rename(draft, draft+extension), syncFolder(dir)); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (s *segment) append(frames []byte) error {
	written, err := s.file.Write(frames)
	s.bytes += written
	return errors.Join(err, s.file.Sync())
}

func (s *segment) close() {
	_ = s.file.Close()
	_ = s.lock.Close()
}

func appendFrame(frames []byte, entry Entry) []byte {
	start := len(frames)
	for _, number := range [...]int{0, int(entry.Partition), len(entry.Key), len(entry.Value)} {
		frames = binary.BigEndian.AppendUint32(frames, uint32(number))
	}
	frames = append(append(frames, entry.Key...), entry.Value...)
	binary.BigEndian.PutUint32(frames[start:], crc32.ChecksumIEEE(frames[start+4:]))
	return frames
}

// readFrames stops at a frame that is not whole. Only a write that was never acknowledged leaves one.
func readFrames(path string, frames []byte) (entries []Entry) {
	for len(frames) >= headBytes {
		number := func(i int) int { return int(binary.BigEndian.Uint32(frames[4*i:])) }
		keyEnd := headBytes + number(2)
		end := keyEnd + number(3)
		if end > len(frames) || number(0) != int(crc32.ChecksumIEEE(frames[4:end])) {
			break
		}
		entries, frames = append(entries, Entry{int32(number(1)), frames[headBytes:keyEnd], frames[keyEnd:end]}), frames[end:]
	}
	if len(frames) > 0 {
		slog.Warn("passing over the unfinished end of a spool file", "file", path, "bytes", len(frames))
	}
	return entries
}
