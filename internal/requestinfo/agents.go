package requestinfo

import (
	"strings"

	"github.com/maypok86/otter/v2"
	"github.com/medama-io/go-useragent"
	uanames "github.com/medama-io/go-useragent/agents"

	"github.com/adloom/adloom/topics/targeting"
)

// Agent is what a User-Agent header tells. Browsers freeze versions and models, so only families are kept.
type Agent struct{ Device, OS, Browser string }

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
	var agent Agent
	agent.Device, _ = targeting.Device.Canonical(string(parsed.Device()))
	agent.OS, _ = targeting.OS.Canonical(string(parsed.OS()))
	agent.Browser, _ = targeting.Browser.Canonical(string(browser))
	a.known.Set(strings.Clone(header), agent)
	return agent
}
