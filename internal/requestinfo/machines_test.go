package requestinfo

import (
	"os"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The lists are Martin Monperrus's crawler-user-agents and Microlink's top-user-agents, which `make test` gets from npm.
func readList(t *testing.T, path string, into any) {
	text, err := os.ReadFile("../harness/node/node_modules/" + path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, into))
}

func TestCrawlersAreSetAside(t *testing.T) {
	var crawlers []struct {
		Instances []string `json:"instances"`
	}
	readList(t, "crawler-user-agents/crawler-user-agents.json", &crawlers)
	all, caught := 0, map[string]int{}
	for _, crawler := range crawlers {
		for _, userAgent := range crawler.Instances {
			all++
			caught[machine(userAgent)]++
		}
	}
	t.Logf("of %d: %v", all, caught)
	require.Greater(t, all, 1000)
	require.Less(t, caught[""], all/20)
}

func TestBrowsersAreNot(t *testing.T) {
	var browsers []string
	readList(t, "top-user-agents/src/index.json", &browsers)
	require.Greater(t, len(browsers), 50)
	for _, userAgent := range browsers {
		assert.Empty(t, machine(userAgent), userAgent)
	}
	const android, iPhone = "Mozilla/5.0 (Linux; Android 14; SM-S918B Build/UP1A.231005.007; wv) AppleWebKit/537.36 (KHTML, like Gecko) Version/4.0 Chrome/139.0.7258.143 Mobile Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148"
	agents := newAgents()
	for device, userAgents := range map[string][]string{
		"mobile": {
			android, android + " [FB_IAB/FB4A;FBAV/480.0.0.54.88;]", android + " Instagram 345.0.0.48.95 Android (34/14; 450dpi; 1080x2340; samsung; SM-S918B; en_GB)",
			android + " musical_ly_2023 JsSdk/1.0 NetType/WIFI Channel/googleplay AppName/musical_ly BytedanceWebview/d8a21c6",
			android + " MicroMessenger/8.0.50.2701(0x2800323E) WeChat/arm64 Weixin NetType/4G Language/zh_CN", android + " [Pinterest/Android]",
			android + " GSA/16.30.59.sa.arm64", android + " DuckDuckGo/5", android + " YandexSearch/24.10 YandexSearchBrowser/24.10", android + " Telegram-Android/11.2.3",
			iPhone + " [FBAN/FBIOS;FBAV/480.0;FBDV/iPhone16,1;FBMD/iPhone;FBSN/iOS;FBLC/en_US]", iPhone + " Snapchat/13.10.0.40 (like Safari/8618.3.11.10.5, panda)",
			iPhone + " Twitter for iPhone/10.60", iPhone + " [LinkedInApp]/9.30.1", iPhone + " Safari Line/14.15.0", iPhone + " NAVER(inapp; search; 2000; 12.8.1)",
			"Mozilla/5.0 (Linux; Android 13; CUBOT KINGKONG 9) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/139.0.0.0 Mobile Safari/537.36",
			"Opera/9.80 (Android; Opera Mini/82.0.2254/191.356; U; en) Presto/2.12.423 Version/12.16",
		},
		"tablet": {
			"Mozilla/5.0 (iPad; CPU OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Mobile/15E148 Safari/604.1",
			"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
		},
		"tv": {
			"Mozilla/5.0 (SMART-TV; LINUX; Tizen 8.0) AppleWebKit/537.36 (KHTML, like Gecko) 108.0.5359.1/8.0 TV Safari/537.36",
			"Mozilla/5.0 (Web0S; Linux/SmartTV) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/108.0.5359.211 Safari/537.36 WebAppManager",
			"Mozilla/5.0 (Linux; Android 11; AFTKRT Build/RS8101.1849N; wv) AppleWebKit/537.36 (KHTML, like Gecko) Version/4.0 Chrome/130.0.6723.170 Mobile Safari/537.36",
			"Mozilla/5.0 (Linux; Android 12.0; Build/STTL.240206.002) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.6099.0 Safari/537.36 CrKey/1.56.500000 DeviceType/AndroidTV",
			"Mozilla/5.0 (PlayStation; PlayStation 5/2.26) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/13.0 Safari/605.1.15",
			"Mozilla/5.0 (Linux; Android 12; BRAVIA 4K VH2) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.0.0 Safari/537.36",
			"HbbTV/1.6.1 (+DRM; Samsung; SmartTV2023; T-PTMCDEUC-1402.5; ; Chrome) Tizen", "Roku/DVP-14.0 (14.0.4.12221-C2)", "AppleTV14,1/18.0",
		},
		"desktop": {"Mozilla/5.0 (X11; CrOS x86_64 14541.0.0) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"},
	} {
		for _, userAgent := range userAgents {
			agent := agents.describe(userAgent)
			assert.Equal(t, device, agent.Device+agent.Invalid, userAgent)
		}
	}
}
