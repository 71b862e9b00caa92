package archive

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/klauspost/compress/gzip"
)

// Unpack creates a folder, which appears only if the archive is whole and has the required file.
func Unpack(r io.Reader, dir, required string) error {
	dir = filepath.Clean(dir)
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), ".restoring-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	root, err := os.OpenRoot(draft) // which no name in the archive can lead out of
	if err != nil {
		return err
	}
	defer root.Close()
	if err := unpackAll(r, root); err != nil {
		return err
	}
	if _, err := root.Stat(required); err != nil {
		return err
	}
	return syscall.Rename(draft, dir) // unlike os.Rename, it may replace an empty folder
}

func unpackAll(r io.Reader, root *os.Root) error {
	plain, err := gzip.NewReader(r)
	for members := tar.NewReader(plain); err == nil; {
		var header *tar.Header
		if header, err = members.Next(); errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, plain) // up to the checksum
			return err
		} else if err == nil {
			err = unpackOne(root, header, members)
		}
	}
	return err
}

func unpackOne(root *os.Root, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(header.Name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	}
	file, err := root.OpenFile(header.Name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}
