package requestinfo

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/oschwald/maxminddb-golang/v2"

	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/topics/targeting"
)

// Place is where a visitor is.
type Place struct{ Country, Region, City string }

// newPlace takes a region with or without its country, and a city that may be percent-encoded, as proxies differ.
func newPlace(country, region, city string) (place Place) {
	if country == "" || country == "XX" { // Cloudflare's word for unknown
		return place
	}
	place.Country, _ = targeting.Country.Canonical(country)
	if region != "" {
		if !strings.Contains(region, "-") {
			region = place.Country + "-" + region
		}
		place.Region, _ = targeting.Region.Canonical(region)
	}
	if plain, err := url.PathUnescape(city); err == nil && city != "" {
		place.City, _ = targeting.City.Canonical(plain)
	}
	return place
}

type geography struct {
	path     string
	file     os.FileInfo
	database atomic.Pointer[database]
}

type database struct {
	reader *maxminddb.Reader
	places *otter.Cache[uintptr, Place] // by the offset of a record, which many networks share
}

func (g *geography) watch(ctx context.Context) error {
	return retry.Every(ctx, time.Second, func(context.Context) error { return g.reload() })
}

// reload keeps the old database if the new file is unreadable. The file is read rather than
// mapped, because overwriting a mapped file would crash its readers.
func (g *geography) reload() error {
	file, err := os.Stat(g.path)
	if err != nil {
		return fmt.Errorf("open the geography database: %w", err)
	}
	if old := g.file; old != nil && os.SameFile(old, file) && old.ModTime().Equal(file.ModTime()) && old.Size() == file.Size() {
		return nil
	}
	data, err := os.ReadFile(g.path)
	if err != nil {
		return fmt.Errorf("read the geography database: %w", err)
	}
	reader, err := maxminddb.OpenBytes(data)
	if err != nil {
		return fmt.Errorf("read the geography database %s: %w", g.path, err)
	}
	g.file = file
	g.database.Store(&database{reader, otter.Must(&otter.Options[uintptr, Place]{MaximumSize: 100_000})})
	return nil
}

func (g *geography) locate(address netip.Addr) Place {
	db := g.database.Load()
	result := db.reader.Lookup(address)
	if !result.Found() {
		return Place{}
	}
	if place, ok := db.places.GetIfPresent(result.Offset()); ok {
		return place
	}
	// A part that the record lacks, or holds in another form, stays empty.
	var country, region, city string
	_ = result.DecodePath(&country, "country", "iso_code")
	_ = result.DecodePath(&region, "subdivisions", 0, "iso_code")
	_ = result.DecodePath(&city, "city", "names", "en")
	place := newPlace(country, region, city)
	db.places.Set(result.Offset(), place)
	return place
}
