// Package compose is the wiring: the command line, the listeners, and the roles and servers of a process.
package compose

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9/logging"
	"github.com/willabides/kongplete"

	"github.com/adloom/adloom/compose/embedded"
	"github.com/adloom/adloom/queries/reports"
)

type commands struct {
	Up         upCommand         `cmd:"" help:"Run every role in one process, with embedded servers where none is given."`
	Run        runCommand        `cmd:"" help:"Run some roles against given servers."`
	Init       initCommand       `cmd:"" help:"Write a starter catalog."`
	Apply      applyCommand      `cmd:"" help:"Replace the catalog with a file, and print the difference."`
	Export     exportCommand     `cmd:"" help:"Print the catalog."`
	Import     importCommand     `cmd:"" help:"Load events from NDJSON or CSV."`
	Explain    explainCommand    `cmd:"" help:"Say why each line item would or would not be served."`
	Tail       tailCommand       `cmd:"" help:"Print a topic as JSON lines."`
	Report     reportCommand     `cmd:"" help:"Print a report."`
	SQL        sqlCommand        `cmd:"" name:"sql" help:"Run a read-only query on the warehouse."`
	Verify     verifyCommand     `cmd:"" help:"Compare Redis, the index and ClickHouse with the log. Exit with 0 if they agree."`
	Rebuild    rebuildCommand    `cmd:"" help:"Make a view agree with the log again, while it is in use."`
	Backup     backupCommand     `cmd:"" help:"Save the data folder of a running adloom up."`
	Restore    restoreCommand    `cmd:"" help:"Make a data folder from a backup."`
	Completion completionCommand `cmd:"" help:"Print what a shell needs to complete commands."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

// Parser is the command line's grammar.
func Parser() *kong.Kong {
	return kong.Must(new(commands),
		kong.Name("adloom"), kong.Description("A self-hosted ad server and audience platform."), kong.DefaultEnvars("ADLOOM"),
		kong.Vars{"reports": strings.Join(reports.Names(), ", ")},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.PostBuild(addExamples),
	)
}

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	if err := execute(args); err != nil {
		fmt.Fprintln(os.Stderr, "adloom:", err)
		return 1
	}
	return 0
}

func execute(args []string) error {
	if len(args) > 2 && args[0] == embedded.EngineCommand {
		return embedded.RunEngine(args[1], args[2], args[3:])
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	logging.Disable() // go-redis also returns what it logs
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	parser := Parser()
	kongplete.Complete(parser) // which exits if a shell is asking
	parsed, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w; see adloom --help", err)
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	return parsed.Run()
}
