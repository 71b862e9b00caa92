package harness

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Browser is a tab of headless Chromium, which calls itself an ordinary Chrome.
type Browser struct {
	t   testing.TB
	Tab context.Context
}

// NewBrowser starts Chromium from PATH with an empty profile.
func NewBrowser(t testing.TB) *Browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.UserAgent(Chrome), chromedp.WindowSize(1280, 800), chromedp.DisableGPU, chromedp.WSURLReadTimeout(Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(tab))
	return &Browser{t, tab}
}

// Do runs actions, each of which waits for what it needs.
func (b *Browser) Do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.Tab, Patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, actions...))
}

// Open goes to a page.
func (b *Browser) Open(address string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(address))
}

// Eval returns the value of a JavaScript expression.
func (b *Browser) Eval(expression string) any {
	b.t.Helper()
	value, err := chromedp.Run(b.Tab, chromedp.Evaluate[any]("("+expression+") ?? ''"))
	require.NoError(b.t, err)
	return value
}

// Await waits until a JavaScript expression is true, on this page or the next.
func (b *Browser) Await(expression string) {
	b.t.Helper()
	Eventually(b.t, expression, func() bool {
		holds, _ := chromedp.Run(b.Tab, chromedp.Evaluate[bool]("!!("+expression+")"))
		return holds
	})
}

// Click clicks the first element that a CSS selector finds.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Cookies lists those that the page's host gets.
func (b *Browser) Cookies() []*network.Cookie {
	found, err := chromedp.Call(b.Tab, network.GetCookies, network.GetCookiesParams{})
	require.NoError(b.t, err)
	return found.Cookies
}

// SendHeaders adds headers to every request from now on.
func (b *Browser) SendHeaders(headers Object) {
	_, err := chromedp.Call(b.Tab, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: headers})
	require.NoError(b.t, err)
}
