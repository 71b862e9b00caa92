package queries

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Schema is the warehouse's database.
type Schema struct {
	Options  clickhouse.Options
	mutex    sync.Mutex
	migrated bool
}

// Migrate creates the database and brings it up to date. After one success it does nothing.
func (s *Schema) Migrate(ctx context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.migrated {
		return nil
	}
	if err := s.createDatabase(ctx); err != nil {
		return fmt.Errorf("create the ClickHouse database %s: %w", s.Options.Auth.Database, err)
	}
	db := clickhouse.OpenDB(new(s.Options))
	defer db.Close()
	files, _ := fs.Sub(migrations, "migrations")
	provider, err := goose.NewProvider(goose.DialectClickHouse, db, files, goose.WithTableName("raw_migrations"))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("migrate ClickHouse: %w", err)
	}
	s.migrated = true
	return nil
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
	return conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS {name:Identifier}")
}
