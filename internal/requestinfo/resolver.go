// Package requestinfo works out who is behind a request: address, place and device.
package requestinfo

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
	"go4.org/netipx"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/event"
	"github.com/adloom/adloom/topics/targeting"
)

// Config says which sources are believed.
type Config struct {
	// TrustedProxies are the peers whose forwarded and geography headers are believed.
	TrustedProxies []netip.Prefix
	// InvalidRanges are the addresses whose traffic is set aside.
	InvalidRanges []netip.Prefix
	// GeoDatabase is the path of a MaxMind-format file.
	GeoDatabase string
	// The headers in which a trusted proxy gives the visitor's place. They win over the database.
	CountryHeader, RegionHeader, CityHeader string
	// PublicURL is the public listener as browsers reach it. Default: each request's own host.
	PublicURL string
}

// Resolver describes requests.
type Resolver struct {
	config    Config
	forwarded echo.IPExtractor
	agents    *agents
	geo       *geography
	invalid   *netipx.IPSet
}

// Client is what is known of a visitor's connection. Values are canonical, or empty if unknown.
type Client struct {
	Place
	Agent
}

// New opens the geography database, if there is one.
func New(config Config) (*Resolver, error) {
	trust := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, prefix := range config.TrustedProxies {
		network := &net.IPNet{IP: prefix.Masked().Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
		trust = append(trust, echo.TrustIPRange(network))
	}
	for _, name := range []*string{&config.CountryHeader, &config.RegionHeader, &config.CityHeader} {
		*name = http.CanonicalHeaderKey(*name)
	}
	r := &Resolver{config: config, forwarded: echo.ExtractIPFromXFFHeader(trust...), agents: newAgents()}
	var ranges netipx.IPSetBuilder
	for _, prefix := range config.InvalidRanges {
		ranges.AddPrefix(prefix)
	}
	r.invalid, _ = ranges.IPSet() // which fails only on a malformed prefix
	if config.GeoDatabase == "" {
		return r, nil
	}
	r.geo = &geography{path: config.GeoDatabase}
	return r, r.geo.reload()
}

// Run reloads the geography database whenever its file changes.
func (r *Resolver) Run(ctx context.Context) error {
	if r.geo == nil {
		return nil
	}
	return r.geo.watch(ctx)
}

func peer(request *http.Request) netip.Addr {
	address, _ := netip.ParseAddrPort(request.RemoteAddr)
	return address.Addr().Unmap().WithZone("")
}

func (r *Resolver) proxied(request *http.Request) bool {
	return slices.ContainsFunc(r.config.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(peer(request)) })
}

// Address is the visitor's IP address.
func (r *Resolver) Address(request *http.Request) netip.Addr {
	if !r.proxied(request) {
		return peer(request)
	}
	address, _ := netip.ParseAddr(r.forwarded(request))
	return address.Unmap()
}

// HTTPS reports whether the visitor's own connection is encrypted.
func (r *Resolver) HTTPS(request *http.Request) bool {
	if r.config.PublicURL != "" {
		return strings.HasPrefix(r.config.PublicURL, "https:")
	}
	return request.TLS != nil || strings.HasPrefix(web.Header(request, "X-Forwarded-Proto"), "https") && r.proxied(request)
}

// AppendBaseURL appends the public listener's URL, without a final slash.
func (r *Resolver) AppendBaseURL(dst []byte, request *http.Request) []byte {
	switch {
	case r.config.PublicURL != "":
		return append(dst, r.config.PublicURL...)
	case r.HTTPS(request):
		return append(append(dst, "https://"...), request.Host...)
	}
	return append(append(dst, "http://"...), request.Host...)
}

// Describe describes the sender of a request.
func (r *Resolver) Describe(request *http.Request) Client {
	client := Client{Agent: r.agents.describe(web.Header(request, "User-Agent"))}
	if r.config.CountryHeader != "" && r.proxied(request) {
		client.Place = newPlace(web.Header(request, r.config.CountryHeader), web.Header(request, r.config.RegionHeader), web.Header(request, r.config.CityHeader))
	}
	if r.geo != nil || r.config.InvalidRanges != nil {
		r.addAddress(&client, r.Address(request))
	}
	return client
}

func (r *Resolver) addAddress(client *Client, address netip.Addr) {
	if client.Country == "" && r.geo != nil && address.IsValid() {
		client.Place = r.geo.locate(address)
	}
	if r.invalid.Contains(address) {
		client.Invalid = event.Address
	}
}

// DescribeRemote describes a visitor for whom a trusted server speaks.
func (r *Resolver) DescribeRemote(address netip.Addr, userAgent string) Client {
	client := Client{Agent: r.agents.describe(userAgent)}
	if userAgent == "" {
		client.Invalid = "" // the server has only not said
	}
	r.addAddress(&client, address.Unmap())
	return client
}

// AddTo adds the client's properties to a request's facts.
func (c Client) AddTo(facts *targeting.Facts) {
	facts.Add(targeting.Country, c.Country)
	facts.Add(targeting.Region, c.Region)
	facts.Add(targeting.City, c.City)
	facts.Add(targeting.Device, c.Device)
	facts.Add(targeting.OS, c.OS)
	facts.Add(targeting.Browser, c.Browser)
}
