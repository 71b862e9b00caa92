package e2e

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

func TestCatalogResources(t *testing.T) {
	t.Parallel()
	const socks = "/v1/catalog/line_items/socks"
	stack := harness.Up(t)
	stack.Apply(shop)
	exported := stack.CLI("export")
	require.Equal(t, "Revision 1: no changes.\n", stack.CLI("apply", harness.File(t, "again.yaml", exported)))
	require.Contains(t, stack.CLI("apply", "--dry-run", harness.File(t, "less.yaml", premises)), "- line_items/socks\n")
	served := func() string {
		stack.Sync()
		return stack.Visitor().Ad("sidebar").LineItem
	}
	require.Equal(t, "socks", served())

	revision := stack.Admin(http.MethodGet, socks, nil).Is(http.StatusOK).Header.Get("ETag")
	stack.Admin(http.MethodPatch, socks, object{"paused": true}, "If-Match", revision).Is(http.StatusOK)
	stack.Admin(http.MethodPatch, socks, object{"paused": false}, "If-Match", revision).Refuses(http.StatusPreconditionFailed, "If-Match")
	require.Empty(t, served())
	stack.Admin(http.MethodPut, "/v1/catalog/line_items/hats", object{"campaign": "spring", "ads": []object{{"id": "hats-a"}}}).Is(http.StatusCreated)
	require.Equal(t, "hats", served())
	stack.Admin(http.MethodPatch, "/v1/catalog/advertisers/acme", object{"paused": true}).Is(http.StatusOK)
	require.Empty(t, served())
	stack.Admin(http.MethodDelete, "/v1/catalog/zones/sidebar", nil).Refuses(http.StatusUnprocessableEntity, "line_items[boots].zones")
	stack.Admin(http.MethodDelete, "/v1/catalog/zones/top", nil).Is(http.StatusOK)
	stack.Sync()
	stack.Visitor().Get("/v1/ad?zone=top").Refuses(http.StatusNotFound, "zone")

	var history struct {
		Revisions []object `json:"revisions"`
	}
	stack.Admin(http.MethodGet, "/v1/catalog/history", nil).Into(&history)
	require.Len(t, history.Revisions, 5)
	require.Equal(t, []any{"zones/top"}, history.Revisions[0]["deleted"])
	stack.Admin(http.MethodPost, "/v1/catalog/rollback?revision=1", nil).Is(http.StatusOK)
	require.Equal(t, exported, stack.CLI("export"))
	require.Equal(t, "socks", served())

	description, err := openapi3.NewLoader().LoadFromData([]byte(stack.Admin(http.MethodGet, "/v1/openapi.json", nil).Body))
	require.NoError(t, err)
	require.NoError(t, description.Validate(context.Background()))
	var catalog any
	stack.Admin(http.MethodGet, "/v1/catalog", nil).Into(&catalog)
	require.NoError(t, description.Components.Schemas["Catalog"].Value.VisitJSON(catalog))
}

func TestConcurrentEditsOnTwoNodesAreAllKept(t *testing.T) {
	t.Parallel()
	nodes := twoNodes(t, "30s", premises)
	concurrently(16, func(i int) {
		nodes[i%2].Admin(http.MethodPut, fmt.Sprint("/v1/catalog/zones/new", i), object{}).Is(http.StatusCreated)
	})
	nodes[0].Sync()
	for i := range 16 {
		nodes[1].Visitor().Get(fmt.Sprint("/v1/ad?zone=new", i)).Is(http.StatusNoContent)
	}
}
