package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/adloom/adloom/compose/demo"
	"github.com/adloom/adloom/compose/embedded"
	"github.com/adloom/adloom/internal/adminapi"
	"github.com/adloom/adloom/queries/console"
)

// The embedded broker is one goroutine, so more partitions would only make smaller batches.
const embeddedPartitions = 2

const demoPort = 8082

type upCommand struct {
	Data string `placeholder:"DIR" help:"The data folder. Default: adloom-data, or adloom-demo for the demo."`
	Demo bool   `help:"Load a sample catalog and send simulated visitors."`
	settings

	servers [][2]string // lines of the banner
}

func (c *upCommand) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	if c.Demo && len(c.Kafka)+len(c.Redis)+len(c.ClickHouse) > 0 {
		return errors.New("--demo runs only on embedded servers, so that it cannot mix with real data: drop --kafka, --redis and --clickhouse")
	}
	if c.Demo {
		c.Data = cmp.Or(c.Data, demoFolder)
	}
	folder, err := openFolder(cmp.Or(c.Data, dataFolder), c.Demo)
	if err != nil {
		return err
	}
	defer folder.close()
	c.AdminToken, c.SignInKey = cmp.Or(c.AdminToken, folder.AdminToken), cmp.Or(c.SignInKey, folder.SignInKey)
	if len(c.SigningKeys) == 0 {
		c.SigningKeys = []string{folder.SigningKey}
	}
	n, err := openNode(&c.settings, folder.path)
	if err != nil {
		return err
	}
	defer n.stop()
	return unlessStopped(ctx, c.serve(ctx, n, folder))
}

func (c *upCommand) serve(ctx context.Context, n *node, folder *folder) error {
	if err := c.embed(ctx, n, folder); err != nil {
		return err
	}
	if err := n.start(ctx, allRoles, folder.Instance); err != nil {
		return err
	}
	running := adminapi.Runtime{
		PublicURL: n.public.URL, AdminURL: n.admin.URL, AdminToken: c.AdminToken,
		Kafka: strings.Join(c.Kafka, ","), Prefix: c.Prefix, SQLURL: c.Analyst, SignInKey: c.SignInKey,
	}
	if c.Demo {
		listener, err := embedded.Listen(demoPort)
		if err != nil {
			return err
		}
		site := demo.ServeSite(listener, running.PublicURL)
		defer site.Close()
		running.DemoURL = site.URL
		if err := demo.Load(ctx, running); err != nil {
			return fmt.Errorf("load the demo: %w", err)
		}
	}
	if err := running.Write(folder.path); err != nil {
		return err
	}
	c.printBanner(running, folder.path, running.AdminURL+console.Root+"/sign-in?code="+n.gate.NewLink())
	if c.Demo {
		demo.Visit(ctx, running)
	}
	<-ctx.Done()
	return nil
}

// embed starts each server that was not given, and fills in its address.
func (c *upCommand) embed(ctx context.Context, n *node, folder *folder) error {
	kafka := strings.Join(c.Kafka, ",")
	n.backups = &backups{folder: folder, frozen: map[string]func(context.Context, func() error) error{}}
	for _, slot := range []struct {
		name    string
		address *string
		start   func(dir string) (*embedded.Server, error)
	}{
		{"ClickHouse", &c.ClickHouse, func(dir string) (*embedded.Server, error) {
			warehouse, err := embedded.ClickHouse(ctx, dir, folder.AnalystPassword, os.Stderr)
			if err != nil {
				return nil, err
			}
			c.Analyst = warehouse.AnalystURL
			return warehouse.Server, nil
		}},
		{"Kafka", &kafka, func(dir string) (*embedded.Server, error) {
			c.usualPartitions = embeddedPartitions
			return embedded.Kafka(dir, c.Prefix)
		}},
		{"Redis", &c.Redis, func(dir string) (*embedded.Server, error) { return embedded.Redis(ctx, dir) }},
	} {
		if *slot.address != "" {
			c.servers = append(c.servers, [2]string{slot.name, hostOf(*slot.address)})
			continue
		}
		dir, err := folder.sub(strings.ToLower(slot.name))
		if err != nil {
			return err
		}
		server, err := slot.start(dir)
		if err != nil {
			return err
		}
		n.onStop(server.Stop)
		n.backups.frozen[filepath.Base(dir)] = server.Frozen
		*slot.address = server.Address
		c.servers = append(c.servers, [2]string{slot.name, hostOf(server.Address) + " (embedded " + server.Kind + ")"})
	}
	c.Kafka = strings.Split(kafka, ",")
	return nil
}

// hostOf leaves out an address's password.
func hostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		return parsed.Host
	}
	return address[strings.LastIndexByte(address, '@')+1:]
}

func (c *upCommand) printBanner(running adminapi.Runtime, path, signInLink string) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintf(w, "Adloom is ready. Ctrl-C stops it.\n\n  Public\t%s\n  Admin\t%s\n", running.PublicURL, running.AdminURL)
	for _, server := range c.servers {
		fmt.Fprintf(w, "  %s\t%s\n", server[0], server[1])
	}
	fmt.Fprintf(w, "  Data\t%s (runtime.json has the admin token and the SQL URL)\n", path)
	fmt.Fprintf(w, "\nOpen the console. This link works once: %s\n", signInLink)
	if c.Demo {
		fmt.Fprintf(w, "Simulated visitors are arriving. Join them on the sample site: %s\n", running.DemoURL)
	}
}
