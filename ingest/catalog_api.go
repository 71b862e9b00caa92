package ingest

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"google.golang.org/protobuf/proto"

	"github.com/adloom/adloom/ingest/catalogfile"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
)

const (
	maxCatalogBytes  = 128 << 20
	maxResourceBytes = 4 * catalog.MaxResourceBytes
)

func (s *Service) catalogRoutes(admin *echo.Group) {
	admin.GET("/v1/openapi.json", func(c echo.Context) error { return web.JSON(c, http.StatusOK, catalogfile.OpenAPI()) })
	admin.GET("/v1/catalog", s.getCatalog)
	admin.PUT("/v1/catalog", s.putCatalog)
	admin.GET("/v1/catalog/history", s.history)
	admin.POST("/v1/catalog/rollback", s.rollback)
	for _, kind := range catalog.Kinds {
		r, path := resources{s, kind}, "/v1/catalog/"+string(kind)
		admin.GET(path, r.list)
		admin.GET(path+"/:id", r.get)
		admin.PUT(path+"/:id", r.put)
		admin.PATCH(path+"/:id", r.put)
		admin.DELETE(path+"/:id", r.delete)
	}
}

// answer writes part of the catalog as JSON, or as YAML for a caller who accepts that.
func answer(c echo.Context, status int, message proto.Message, revision uint64) error {
	setETag(c, revision)
	web.NoStore(c)
	if strings.Contains(c.Request().Header.Get("Accept"), "yaml") {
		return c.Blob(status, "application/yaml", catalogfile.YAML(message))
	}
	return c.Blob(status, echo.MIMEApplicationJSON, catalogfile.JSON(message))
}

func answerOutcome(c echo.Context, outcome *Outcome, err error) error {
	if err != nil {
		return err
	}
	setETag(c, outcome.Revision)
	return web.JSON(c, http.StatusOK, outcome)
}

func (s *Service) getCatalog(c echo.Context) error {
	snapshot, err := s.currentCatalog(c.Request().Context())
	if err == nil && c.QueryParams().Has("revision") {
		snapshot, err = s.catalogAt(c, snapshot, c.QueryParam("revision"))
	}
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, snapshot.Document(), snapshot.Revision)
}

func (s *Service) putCatalog(c echo.Context) error {
	body, err := web.Body(c, maxCatalogBytes)
	if err != nil {
		return err
	}
	document, faults := catalogfile.Read(body)
	if faults != nil {
		return web.Refusing(http.StatusUnprocessableEntity, faults)
	}
	return s.replaceCatalog(c, document)
}

func (s *Service) replaceCatalog(c echo.Context, document *pb.Catalog) error {
	outcome, err := s.edit(c, func(before *catalog.Snapshot) (catalog.Edit, *catalogfile.Source, error) {
		return before.Replacing(document), nil, checkPreconditions(c, before.Revision, true)
	})
	return answerOutcome(c, outcome, err)
}
