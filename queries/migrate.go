package queries

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Schema is the warehouse's database.
type Schema struct {
	Options clickhouse.Options
	// Cluster, if set, is the one on which the database and its tables are replicated.
	Cluster string
	mutex   sync.Mutex
}

// Migrate creates the database and brings it up to date.
func (s *Schema) Migrate(ctx context.Context) error { return s.migrate(ctx, false) }

// Recreate runs every migration again, which makes the tables and views that were dropped.
func (s *Schema) Recreate(ctx context.Context) error { return s.migrate(ctx, true) }

func (s *Schema) migrate(ctx context.Context, again bool) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := s.createDatabase(ctx); err != nil {
		return fmt.Errorf("create the ClickHouse database %s: %w", s.Options.Auth.Database, err)
	}
	db := clickhouse.OpenDB(new(s.Options))
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectClickHouse, db, s.files(), goose.WithTableName("raw_migrations"), goose.WithDisableVersioning(again))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("migrate ClickHouse: %w", err)
	}
	return nil
}

var engine = regexp.MustCompile(`ENGINE = (\w*MergeTree)`)

// files are the migrations, with replicated engines on a cluster.
func (s *Schema) files() fs.FS {
	files := fstest.MapFS{}
	entries, _ := migrations.ReadDir("migrations")
	for _, entry := range entries {
		text, _ := migrations.ReadFile("migrations/" + entry.Name())
		if s.Cluster != "" {
			text = bytes.ReplaceAll(engine.ReplaceAll(text, []byte("ENGINE = Replicated$1")), []byte("non_replicated_"), []byte("replicated_"))
		}
		files[entry.Name()] = &fstest.MapFile{Data: text}
	}
	return files
}

// createDatabase asks first, because a user who may not create databases can be given one.
func (s *Schema) createDatabase(ctx context.Context) error {
	outside := s.Options
	outside.Auth.Database = "system"
	conn, err := clickhouse.Open(&outside)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx = clickhouse.Context(ctx, clickhouse.WithParameters(clickhouse.Parameters{"name": s.Options.Auth.Database}))
	var found uint64
	if err := conn.QueryRow(ctx, "SELECT count() FROM system.databases WHERE name = {name:String}").Scan(&found); err != nil || found > 0 {
		return err
	}
	if s.Cluster == "" {
		return conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS {name:Identifier}")
	}
	// Every server is a replica of one shard, whatever the cluster's own layout.
	quoted := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
	return conn.Exec(ctx, fmt.Sprintf("CREATE DATABASE IF NOT EXISTS {name:Identifier} ON CLUSTER '%s' ENGINE = Replicated('/clickhouse/databases/%s', 'all', '{replica}')",
		quoted(s.Cluster), quoted(s.Options.Auth.Database)))
}
