package compose

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/adloom/adloom/internal/requestinfo"
	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/topics/delivery"
	"github.com/adloom/adloom/topics/spelling"
)

// settings are the flags of a process that runs roles.
type settings struct {
	Listen      string `group:"Listeners" default:"127.0.0.1:8080" help:"The public listener. Port 0 picks a free one."`
	AdminListen string `group:"Listeners" default:"127.0.0.1:8081" help:"The admin listener."`
	PublicURL   string `group:"Listeners" name:"public-url" placeholder:"URL" help:"The public listener as browsers reach it. Default: each request's host."`
	MaxRequests int64  `group:"Listeners" default:"4096" help:"How many requests each listener may have under way, or waiting for a processor. More get 503."`
	LogFormat   string `group:"Listeners" enum:"text,json" default:"text" help:"How log lines are written: ${enum}."`

	SpoolAfter time.Duration `group:"Spool" default:"250ms" help:"How long an event waits for Kafka before it goes to the spool."`
	SpoolSize  size          `group:"Spool" default:"1GB" help:"How much the spool may hold."`

	kafkaAccess
	Redis             string `group:"Servers" placeholder:"URL" help:"Redis, as HOST:PORT, redis://:PASSWORD@HOST:PORT or rediss:// for TLS. Add ?master_name=NAME for Sentinel, and &addr=HOST:PORT for more servers."`
	ClickHouse        string `group:"Servers" name:"clickhouse" placeholder:"URL" help:"ClickHouse, as clickhouse://, http:// or https://USER:PASSWORD@HOST:PORT/DATABASE. Add ?secure=true for native TLS."`
	Analyst           string `group:"Servers" name:"clickhouse-analyst" placeholder:"URL" help:"The ClickHouse user for callers' SQL. Default: the one above, read-only."`
	ClickHouseCluster string `group:"Servers" name:"clickhouse-cluster" placeholder:"NAME" help:"Replicate the tables to every server of this cluster."`
	Partitions        int32  `group:"Servers" placeholder:"N" help:"Partitions per topic, for a new installation. Default: 12, or 2 when embedded."`
	ReplicationFactor int16  `group:"Servers" placeholder:"N" help:"Copies of each partition, for a new installation. Default: 3, or the number of brokers."`

	AdminToken  string   `group:"Secrets" placeholder:"TEXT" help:"The admin listener's bearer token, of 16 or more characters."`
	SigningKeys []string `group:"Secrets" name:"signing-key" placeholder:"TEXT" help:"Keys of 32 or more characters for tracking URLs. The first signs, and all are accepted."`
	SignInKey   string   `group:"Secrets" placeholder:"TEXT" help:"The key, of 32 or more characters, under which your servers sign sign-in tokens."`

	CookieDomain      string    `group:"Visitors" placeholder:"DOMAIN" help:"Share the cookie with this domain's other hosts."`
	TCFVendor         uint16    `group:"Visitors" name:"tcf-vendor" placeholder:"ID" help:"Your id in TCF's vendor list, if consent must name you."`
	InvalidRanges     []network `group:"Visitors" name:"invalid-range" placeholder:"CIDR" help:"Addresses whose traffic is set aside."`
	InvalidRangesFile string    `group:"Visitors" placeholder:"FILE" help:"More of them, one a line."`
	TrustedProxies    []network `group:"Visitors" name:"trusted-proxy" placeholder:"CIDR" help:"Peers whose forwarded and geography headers are believed."`
	GeoDatabase       string    `group:"Visitors" placeholder:"FILE" help:"A MaxMind-format database. It is reloaded when it changes."`
	CountryHeader     string    `group:"Visitors" placeholder:"NAME" help:"The header in which a trusted proxy gives the country."`
	RegionHeader      string    `group:"Visitors" placeholder:"NAME" help:"The same for the region."`
	CityHeader        string    `group:"Visitors" placeholder:"NAME" help:"The same for the city."`

	ProfileLifetime span          `group:"Visitors" default:"400d" help:"How long a profile outlives its last event."`
	RedisDeadline   time.Duration `group:"Decisions" default:"40ms" help:"How long an ad request waits for Redis."`
	Hold            time.Duration `group:"Decisions" default:"30s" help:"How long a decision that is not shown counts toward caps and goals."`

	usualPartitions int32
}

// network is a range of addresses, or a single one.
type network netip.Prefix

func (n *network) UnmarshalText(text []byte) error {
	prefix, err := netip.ParsePrefix(string(text))
	if address, bare := netip.ParseAddr(string(text)); bare == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if *n = network(prefix); err != nil {
		return spelling.Not(string(text), "an address or a range such as 10.0.0.0/8")
	}
	return nil
}

func prefixes(networks []network) (list []netip.Prefix) {
	for _, n := range networks {
		list = append(list, netip.Prefix(n))
	}
	return list
}

// span is a duration that may be written in days.
type span time.Duration

func (s *span) Decode(ctx *kong.DecodeContext) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	seconds, err := spelling.Duration(text)
	*s = span(time.Duration(seconds) * time.Second)
	return err
}

// size is a number of bytes that may have a unit.
type size int64

func (s *size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if *s = size(bytes); err != nil || *s <= 0 {
		return spelling.Not(string(text), "a size such as 500MB")
	}
	return nil
}

// check lists everything that is wrong with the flags that were given.
func (s *settings) check() error {
	const longestHold, mostPartitions, shortestToken = delivery.ConfirmedFor / 2, 1024, 16
	var faults []error
	refuse := func(wrong bool, rule string, args ...any) {
		if wrong {
			faults = append(faults, fmt.Errorf(rule, args...))
		}
	}
	if s.PublicURL != "" {
		_, err := spelling.URL(s.PublicURL)
		refuse(err != nil || strings.ContainsAny(s.PublicURL, `?#"\ `), "--public-url must be a URL such as https://ads.news.example")
		s.PublicURL = strings.TrimRight(s.PublicURL, "/")
	}
	refuse(s.Hold <= 0 || s.Hold > longestHold, "--hold must be above zero and at most %v", longestHold)
	refuse(s.RedisDeadline <= 0, "--redis-deadline must be above zero")
	refuse(s.SpoolAfter <= 0, "--spool-after must be above zero")
	refuse(s.MaxRequests <= 0, "--max-requests must be above zero")
	refuse(s.ReplicationFactor < 0, "--replication-factor must be above zero")
	refuse(s.Partitions < 0 || s.Partitions > mostPartitions, "--partitions must be from 1 to %d", mostPartitions)
	refuse(s.AdminToken != "" && len(s.AdminToken) < shortestToken, "--admin-token must have at least %d characters", shortestToken)
	refuse(s.SignInKey != "" && len(s.SignInKey) < token.MinKey, "--sign-in-key must have at least %d characters", token.MinKey)
	refuse(s.CountryHeader != "" && len(s.TrustedProxies) == 0, "--country-header is believed only from a --trusted-proxy: name one")
	refuse(s.CountryHeader == "" && s.RegionHeader+s.CityHeader != "", "--region-header and --city-header need --country-header")
	return errors.Join(append(faults, s.readInvalidRanges())...)
}

func (s *settings) readInvalidRanges() error {
	if s.InvalidRangesFile == "" {
		return nil
	}
	text, err := os.ReadFile(s.InvalidRangesFile)
	if err != nil {
		return fmt.Errorf("--invalid-ranges-file: %w", err)
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\uFEFF"), "\n") {
		if line, _, _ = strings.Cut(line, "#"); strings.TrimSpace(line) == "" {
			continue
		}
		var listed network
		if err := listed.UnmarshalText([]byte(strings.TrimSpace(line))); err != nil {
			return fmt.Errorf("%s:%d: %w", s.InvalidRangesFile, i+1, err)
		}
		s.InvalidRanges = append(s.InvalidRanges, listed)
	}
	return nil
}

func (s *settings) requestSources() requestinfo.Config {
	return requestinfo.Config{
		TrustedProxies: prefixes(s.TrustedProxies), InvalidRanges: prefixes(s.InvalidRanges), GeoDatabase: s.GeoDatabase, PublicURL: s.PublicURL,
		CountryHeader: s.CountryHeader, RegionHeader: s.RegionHeader, CityHeader: s.CityHeader,
	}
}
