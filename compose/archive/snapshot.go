// Package archive makes a .tar.gz of files that are in use, and unpacks one.
package archive

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/klauspost/compress/gzip"
)

// Snapshot holds files as they were, by a hard link and a size. That suits files which only grow, or are replaced whole.
type Snapshot struct {
	root, scratch string
	headers       []*tar.Header
}

// NewSnapshot keeps its links in a subfolder of the root, which it empties first.
func NewSnapshot(root, scratch string) (*Snapshot, error) {
	s := &Snapshot{root: root, scratch: filepath.Join(root, scratch)}
	return s, errors.Join(os.RemoveAll(s.scratch), os.Mkdir(s.scratch, 0o700))
}

// Close lets go of the files.
func (s *Snapshot) Close() { _ = os.RemoveAll(s.scratch) }

func (s *Snapshot) link(number int) string { return filepath.Join(s.scratch, strconv.Itoa(number)) }

// Add takes a file or a folder under the root, if it is there.
func (s *Snapshot) Add(name string) error {
	return filepath.WalkDir(filepath.Join(s.root, name), func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = s.add(path, entry)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func (s *Snapshot) add(path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	var target string
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		err = os.Link(path, s.link(len(s.headers)))
	case info.Mode()&fs.ModeSymlink != 0:
		if target, err = os.Readlink(path); filepath.IsAbs(target) { // or it would lead back to the original
			target, err = filepath.Rel(filepath.Dir(path), target)
		}
	}
	if err != nil {
		return err
	}
	header, err := tar.FileInfoHeader(info, target)
	if err == nil {
		header.Name, s.headers = path[len(s.root)+1:], append(s.headers, header)
	}
	return err
}

// Pack writes the archive.
func (s *Snapshot) Pack(w io.Writer) error {
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // most of it is compressed already
	members := tar.NewWriter(packed)
	for number, header := range s.headers {
		err := members.WriteHeader(header)
		if err == nil && header.Size > 0 {
			err = copyFile(members, s.link(number), header.Size)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(members.Close(), packed.Close())
}

func copyFile(w io.Writer, path string, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(w, file, size)
	return err
}
