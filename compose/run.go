package compose

import (
	"context"
	"log/slog"
)

type runCommand struct {
	Roles    []string `arg:"" name:"role" enum:"ingest,processors,serving,queries" help:"Any of: ${enum}."`
	Instance string   `placeholder:"NAME" help:"A name of its own that this process keeps across restarts, to get its partitions back at once."`
	settings
}

func (c *runCommand) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	n, err := openNode(&c.settings)
	if err != nil {
		return err
	}
	defer n.stop()
	if err := n.start(ctx, c.Roles, c.Instance); err != nil {
		return unlessStopped(ctx, err)
	}
	slog.Info("ready", "roles", c.Roles, "public", n.public.URL, "admin", n.admin.URL)
	<-ctx.Done()
	return nil
}
