package compose

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/adloom/adloom/internal/adminapi"
)

const (
	dataFolder    = "adloom-data"
	demoFolder    = "adloom-demo"
	folderFormat  = 1
	identityFile  = "adloom.json"
	spoolFolder   = "spool"
	backupScratch = "backup.tmp"
)

// folder is the data folder of a stack, which it holds alone.
type folder struct {
	path string
	lock *flock.Flock
	folderIdentity
}

type folderIdentity struct {
	Format int `json:"format"`
	// Demo says that only the demo has ever run here.
	Demo            bool   `json:"demo"`
	Instance        string `json:"instance"`
	AdminToken      string `json:"admin_token"`
	SigningKey      string `json:"signing_key"`
	SignInKey       string `json:"sign_in_key"`
	AnalystPassword string `json:"analyst_password"`
}

func openFolder(path string, demo bool) (*folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &folder{path: path, lock: flock.New(filepath.Join(path, "lock"))}
	locked := false
	if err = os.MkdirAll(path, 0o700); err == nil {
		locked, err = f.lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the data folder (%w); choose another with --data", err)
	}
	if !locked {
		return nil, fmt.Errorf("another adloom is running in %s: stop it, or choose another folder with --data", path)
	}
	f.forgetRuntime()
	_ = os.RemoveAll(filepath.Join(path, backupScratch)) // which a crash may have left
	if err := f.identify(demo); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *folder) identify(demo bool) error {
	path := filepath.Join(f.path, identityFile)
	stored, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(stored, &f.folderIdentity)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		_, noLog := os.Stat(filepath.Join(f.path, "kafka"))
		f.folderIdentity = folderIdentity{
			Format: folderFormat, Demo: noLog != nil, Instance: rand.Text(),
			AdminToken: rand.Text(), SigningKey: rand.Text() + rand.Text(), SignInKey: rand.Text() + rand.Text(), AnalystPassword: rand.Text(),
		}
	case err != nil:
		return fmt.Errorf("read %s: %w", path, err)
	case f.Format > folderFormat:
		return fmt.Errorf("%s was written by a later Adloom (format %d): upgrade", f.path, f.Format)
	}
	if demo && !f.Demo {
		return fmt.Errorf("%s holds real data, so the demo will not write there: choose another folder with --data", f.path)
	}
	f.Demo = demo
	encoded, _ := json.Marshal(f.folderIdentity, jsontext.Multiline(true))
	return renameio.WriteFile(path, encoded, 0o600, renameio.WithTempDir(f.path))
}

func (f *folder) sub(name string) (string, error) {
	dir := filepath.Join(f.path, name)
	return dir, os.MkdirAll(dir, 0o700)
}

func (f *folder) forgetRuntime() { _ = os.Remove(filepath.Join(f.path, adminapi.RuntimeFile)) }

func (f *folder) close() {
	f.forgetRuntime()
	_ = f.lock.Close()
}
