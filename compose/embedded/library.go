package embedded

import (
	"archive/tar"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/gzip"
	"github.com/schollz/progressbar/v3"
)

const (
	engineVersion = "26.7.3"
	libraryName   = "libchdb.so"
	otherWays     = "set CHDB_LIB_PATH to a copy of " + libraryName + ", or give a server with --clickhouse"
)

// enginePackages are the makers' npm packages. npm checks each against its registry's digest, and Adloom against its own if it has one.
var enginePackages = map[string]struct{ name, sha512 string }{
	"linux/amd64":  {"linux-x64-gnu", "XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw=="},
	"linux/arm64":  {name: "linux-arm64-gnu"},
	"darwin/amd64": {name: "darwin-x64"},
	"darwin/arm64": {name: "darwin-arm64"},
}

// Library returns the path of the chDB library. The first call on a machine downloads it into the user's cache.
func Library(ctx context.Context, progress io.Writer) (string, error) {
	if given := os.Getenv("CHDB_LIB_PATH"); given != "" {
		if _, err := os.Stat(given); err != nil {
			return "", fmt.Errorf("CHDB_LIB_PATH must name %s: %w", libraryName, err)
		}
		return filepath.Abs(given)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; %s", err, otherWays)
	}
	dir := filepath.Join(cache, "adloom", "chdb-"+engineVersion)
	library := filepath.Join(dir, libraryName)
	if _, err := os.Stat(library); err == nil {
		return library, nil
	}
	if err := install(ctx, library, progress); err != nil {
		return "", fmt.Errorf("get the ClickHouse engine: %w; or %s", err, otherWays)
	}
	return library, nil
}

func install(ctx context.Context, library string, progress io.Writer) error {
	source, known := enginePackages[runtime.GOOS+"/"+runtime.GOARCH]
	if !known {
		return fmt.Errorf("there is no download for %s/%s: get chDB %s yourself", runtime.GOOS, runtime.GOARCH, engineVersion)
	}
	if _, err := exec.LookPath("npm"); err != nil {
		return errors.New("npm downloads it and is not on PATH: install npm")
	}
	scratch := filepath.Join(filepath.Dir(library), "download")
	if err := os.MkdirAll(scratch, 0o755); err != nil {
		return err
	}
	lock := flock.New(library + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(library); err == nil {
		return nil // another process had the lock
	}
	defer os.RemoveAll(scratch)
	archive, err := download(ctx, "@chdb/lib-"+source.name+"@"+engineVersion+"-stable.1", scratch, progress)
	if err != nil {
		return err
	}
	unpacked := filepath.Join(scratch, libraryName)
	if err := unpack(archive, source.sha512, unpacked, progress); err != nil {
		return err
	}
	return os.Rename(unpacked, library)
}

func download(ctx context.Context, name, dir string, progress io.Writer) (archive string, err error) {
	fmt.Fprintln(progress, "Downloading the ClickHouse engine with npm (178 MB, once)...")
	var complaint strings.Builder
	pack := exec.CommandContext(ctx, "npm", "pack", "--loglevel=error", name)
	pack.Dir, pack.Stderr = dir, &complaint
	file, err := pack.Output()
	if err != nil {
		return "", fmt.Errorf("npm pack %s: %w: %.300s", name, err, strings.Join(strings.Fields(complaint.String()), " "))
	}
	return filepath.Join(dir, strings.TrimSpace(string(file))), nil
}

func unpack(archive, digest, into string, progress io.Writer) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha512.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return err
	}
	if digest != "" && base64.StdEncoding.EncodeToString(hash.Sum(nil)) != digest {
		return errors.New("the download does not have the expected SHA-512 digest: check npm's registry setting")
	}
	bar := progressbar.NewOptions64(size, progressbar.OptionSetWriter(progress), progressbar.OptionSetDescription("Unpacking it"),
		progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionClearOnFinish())
	defer bar.Close()
	plain, err := gzip.NewReader(io.TeeReader(io.NewSectionReader(file, 0, size), bar))
	if err != nil {
		return err
	}
	members := tar.NewReader(plain)
	for name := ""; name != "package/"+libraryName; {
		header, err := members.Next()
		if err != nil {
			return err
		}
		name = header.Name
	}
	library, err := os.Create(into)
	if err != nil {
		return err
	}
	_, err = io.Copy(library, members)
	return errors.Join(err, library.Sync(), library.Close())
}
