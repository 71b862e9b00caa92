package requestinfo

import (
	"strings"

	"github.com/maypok86/otter/v2"
	"github.com/medama-io/go-useragent"
	uanames "github.com/medama-io/go-useragent/agents"

	"github.com/adloom/adloom/topics/targeting"
)

// Agent is what a User-Agent header tells. Browsers freeze versions and models, so only families are kept.
type Agent struct {
	Device, OS, Browser string
	// Invalid says why the sender's ads are not billed, or nothing.
	Invalid string
}

// The parser takes most TVs, and Android tablets, for phones.
var television = anyOf(`smart-?tv android\s?tv google\s?tv hbbtv web0s bravia crkey ;\saft[a-z]`)

type agents struct {
	parser *useragent.Parser
	known  *otter.Cache[string, Agent]
}

func newAgents() *agents {
	return &agents{useragent.NewParser(), otter.Must(&otter.Options[string, Agent]{MaximumSize: 20_000})}
}

func (a *agents) describe(header string) Agent {
	const longest = 512
	header = header[:min(len(header), longest)]
	if agent, ok := a.known.GetIfPresent(header); ok {
		return agent
	}
	parsed := a.parser.Parse(header)
	browser := parsed.Browser()
	if browser == uanames.BrowserSamsung {
		browser = "samsung"
	}
	// A family that targeting has no word for stays empty.
	agent := Agent{Invalid: machine(header)}
	agent.Device, _ = targeting.Device.Canonical(string(parsed.Device()))
	agent.OS, _ = targeting.OS.Canonical(string(parsed.OS()))
	agent.Browser, _ = targeting.Browser.Canonical(string(browser))
	if television.match(strings.ToLower(header)) {
		agent.Device = "tv"
	} else if strings.Contains(header, "Android") && strings.Contains(header, "Safari/") && !strings.Contains(header, "Mobile") {
		agent.Device = "tablet"
	}
	a.known.Set(strings.Clone(header), agent)
	return agent
}
