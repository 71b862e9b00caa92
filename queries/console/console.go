// Package console is the admin listener's web pages. It is a client of the admin API, and so has no rules of its own.
package console

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/access"
	"github.com/adloom/adloom/internal/adminapi"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/queries/reports"
	"github.com/adloom/adloom/topics/catalog"
)

// Root is the path of the overview, and starts every other page's.
const Root = "/console"

// A creative's preview is a sandboxed frame, which inherits this policy: its images and styles show, and its scripts do not run.
const policy = "default-src 'self'; img-src * data:; style-src 'self' 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

//go:embed layout.html pages static
var files embed.FS

var pages = func() map[string]*template.Template {
	parsed := map[string]*template.Template{}
	names, _ := fs.Glob(files, "pages/*.html")
	for _, name := range names {
		page := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "layout.html", name))
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = page
	}
	return parsed
}()

// Console serves the pages.
type Console struct {
	Reports reports.Engine
	Catalog *catalog.Follower
	Gate    *access.Gate
	// API is the admin API, with all of its roles.
	API adminapi.Runtime
}

// view is what a page's template gets.
type view map[string]any

// Routes adds the pages to the admin listener.
func (s *Console) Routes(router *echo.Echo) {
	router.GET("/", func(c echo.Context) error { return c.Redirect(http.StatusFound, Root) })
	router.StaticFS(Root+"/static/", echo.MustSubFS(files, "static"))
	router.Match([]string{http.MethodGet, http.MethodPost}, Root+"/sign-in", s.signIn)
	guarded := router.Group(Root, showErrors, s.Gate.Guard)
	for route, page := range map[string]echo.HandlerFunc{
		"GET ": s.overview, "GET /campaigns": s.campaigns, "GET /campaigns/:id": s.campaign, "GET /reports": s.explore,
		"GET /segments": s.segments, "GET /tags": s.tags, "GET /explain": s.explain, "GET /pipeline": s.pipeline,
		"GET /visitors": s.visitor, "POST /visitors": s.erase, "GET /history": s.history, "POST /history": s.rollBack,
		"GET /keys": s.keys, "POST /keys": s.keys, "POST /sign-out": signOut,
		"GET /catalog/:kind": s.list, "GET /catalog/:kind/edit": s.edit, "POST /catalog/:kind/edit": s.save, "POST /catalog/:kind": s.act,
	} {
		method, pattern, _ := strings.Cut(route, " ")
		guarded.Add(method, pattern, page)
	}
}

func render(c echo.Context, status int, page string, v view) error {
	v["Path"], v["Query"], v["CSRF"], v["Kinds"] = c.Request().URL.Path, c.QueryParams(), access.FormToken(c), catalog.Kinds
	var text bytes.Buffer
	if err := pages[page].Execute(&text, v); err != nil {
		return err
	}
	web.NoStore(c)
	c.Response().Header().Set("Content-Security-Policy", policy)
	c.Response().Header().Set("Referrer-Policy", "same-origin")
	return c.HTMLBlob(status, text.Bytes())
}

// show renders a page, with what went wrong at its top.
func show(c echo.Context, page string, v view, err error) error {
	if err == nil {
		return render(c, http.StatusOK, page, v)
	}
	problem := web.ProblemOf(err, c)
	v["Problem"] = problem.Detail
	return render(c, problem.Status, page, v)
}

func showErrors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		err := next(c)
		if problem, ok := errors.AsType[*web.Problem](err); ok && problem.Status == http.StatusUnauthorized {
			return c.Redirect(http.StatusSeeOther, Root+"/sign-in")
		}
		if err != nil {
			return show(c, "problem", view{"Title": "That did not work"}, err)
		}
		return nil
	}
}

func (s *Console) signIn(c echo.Context) (err error) {
	c.Request().Body = http.MaxBytesReader(c.Response(), c.Request().Body, 4<<10)
	if secret := c.QueryParam("code") + c.Request().PostFormValue("token"); secret != "" {
		if err = s.Gate.SignIn(c, strings.TrimSpace(secret)); err == nil {
			return c.Redirect(http.StatusSeeOther, Root)
		}
	}
	return show(c, "sign-in", view{"Title": "Sign in", "Bare": true}, err)
}

func signOut(c echo.Context) error {
	access.SignOut(c)
	return c.Redirect(http.StatusSeeOther, Root+"/sign-in")
}

// call calls the admin API. body and into may be nil.
func (s *Console) call(c echo.Context, method, path string, body, into any, headers ...string) error {
	encoded, isBytes := body.([]byte)
	if !isBytes && body != nil {
		var err error
		if encoded, err = json.Marshal(body); err != nil {
			return web.Fail(http.StatusBadRequest, "the form cannot be read: %v", err)
		}
	}
	answer, err := s.API.Call(c.Request().Context(), method, path, encoded, headers...)
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer, into)
}
