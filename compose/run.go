package compose

import (
	"context"
	"log/slog"
	"time"
)

type runCommand struct {
	Roles      []string      `arg:"" name:"role" enum:"ingest,processors,serving,queries" help:"Any of: ${enum}."`
	Instance   string        `placeholder:"NAME" help:"A name of its own that this process keeps across restarts, to get its partitions back at once."`
	Data       string        `placeholder:"DIR" default:"adloom-data" help:"The folder for ingest's spool. It must outlast the process."`
	DrainDelay time.Duration `default:"2s" help:"How long it goes on answering after SIGTERM, while /readyz already fails."`
	settings
}

func (c *runCommand) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	n, err := openNode(&c.settings, c.Data)
	if err != nil {
		return err
	}
	defer n.stop()
	if err := n.start(ctx, c.Roles, c.Instance); err != nil {
		return unlessStopped(ctx, err)
	}
	slog.Info("ready", "roles", c.Roles, "public", n.public.URL, "admin", n.admin.URL)
	<-ctx.Done()
	n.warn(c.DrainDelay)
	return nil
}
