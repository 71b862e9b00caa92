package compose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/labstack/echo/v4"
	"github.com/schollz/progressbar/v3"

	"github.com/adloom/adloom/compose/archive"
	"github.com/adloom/adloom/internal/web"
)

type backupCommand struct {
	File string `arg:"" help:"The .tar.gz to write."`
	client
}

func (c *backupCommand) Run(ctx context.Context) error {
	answer, err := c.open(ctx, http.MethodGet, "/v1/backup")
	if problem, refused := errors.AsType[*web.Problem](err); refused && problem.Status == http.StatusNotFound {
		return errors.New("only adloom up has a data folder to back up: use the servers' own tools")
	}
	if err != nil {
		return err
	}
	defer answer.Close()
	file, err := renameio.NewPendingFile(c.File, renameio.WithPermissions(0o600), renameio.WithTempDir(filepath.Dir(c.File)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // nothing is left to remove after a success
	bar := newBar(-1, progressbar.OptionShowBytes(true))
	defer bar.Close()
	if _, err := io.Copy(io.MultiWriter(file, bar), answer); err != nil {
		return fmt.Errorf("the backup broke off: %w", err)
	}
	return file.CloseAtomicallyReplace()
}

type restoreCommand struct {
	File string `arg:"" help:"What adloom backup wrote."`
	Data string `placeholder:"DIR" default:"adloom-data" help:"The data folder to create."`
}

func (c *restoreCommand) Run() error {
	if entries, _ := os.ReadDir(c.Data); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: move it away, or choose another folder with --data", c.Data)
	}
	file, bar, err := openWithBar(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	defer bar.Close()
	if err := archive.Unpack(io.TeeReader(file, bar), c.Data, identityFile); err != nil {
		return fmt.Errorf("%s is not a whole backup, and nothing was restored: %w", c.File, err)
	}
	return nil
}

// backups copies a data folder while its servers run.
type backups struct {
	folder *folder
	// frozen runs work while an embedded server changes no file, by the name of its subfolder.
	frozen  map[string]func(ctx context.Context, work func() error) error
	copying sync.Mutex
}

// get takes each part before the one that it is made from, so that none is ahead of the log. Redis is refilled from that.
func (b *backups) get(c echo.Context) error {
	if b.frozen["kafka"] == nil {
		return web.Fail(http.StatusConflict, "this stack's Kafka is not in its data folder: back it up with its own tools")
	}
	b.copying.Lock()
	defer b.copying.Unlock()
	snapshot, err := archive.NewSnapshot(b.folder.path, backupScratch)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	for _, name := range []string{identityFile, spoolFolder, "clickhouse", "kafka"} {
		add := func() error { return snapshot.Add(name) }
		if frozen := b.frozen[name]; frozen != nil {
			err = frozen(c.Request().Context(), add)
		} else {
			err = add()
		}
		if err != nil {
			return err
		}
	}
	web.Unhurried(c)
	c.Response().Header().Set("Content-Type", "application/gzip")
	return snapshot.Pack(c.Response())
}
