package identity

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/web"
)

// ForSites returns the function that adds a route which only the catalog's sites may call from a browser.
func (i *Identifier) ForSites(router *echo.Echo, isSite func(origin string) bool) func(method, path string, handler echo.HandlerFunc) {
	guard := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r := c.Request()
			switch origin := web.Header(r, "Origin"); {
			case origin == "":
				// Without an Origin a page cannot read the answer, so only changes need refusing.
				if r.Method != http.MethodGet && strings.HasSuffix(web.Header(r, "Sec-Fetch-Site"), "-site") {
					return web.Refuse(http.StatusForbidden, "Origin", "is required from another site")
				}
			case isSite(origin):
				header := c.Response().Header()
				header.Set("Access-Control-Allow-Origin", origin)
				header.Set("Access-Control-Allow-Credentials", "true")
				header.Set("Access-Control-Expose-Headers", "Adloom-Invalid")
				header.Set("Vary", "Origin")
			case web.Header(r, "Sec-Fetch-Site") != "same-origin" && origin != string(i.Requests.AppendBaseURL(nil, r)):
				return web.Refuse(http.StatusForbidden, "Origin", "%.200q is not among the origins of the catalog's sites", origin)
			}
			return next(c)
		}
	}
	return func(method, path string, handler echo.HandlerFunc) {
		router.Add(method, path, guard(handler))
		router.OPTIONS(path, guard(preflight))
	}
}

func preflight(c echo.Context) error {
	header := c.Response().Header()
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", "Content-Type")
	header.Set("Access-Control-Max-Age", "7200")
	return c.NoContent(http.StatusNoContent)
}
