package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/spelling"
)

const writeWithin = 10 * time.Second

// Key describes an API key. Secret is given only when it is made.
type Key struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Scope      string    `json:"scope"`
	Advertiser string    `json:"advertiser,omitempty"`
	Created    time.Time `json:"created"`
	Secret     string    `json:"key,omitempty"`
}

func describe(id string, key *pb.ApiKey) Key {
	return Key{ID: id, Name: key.Name, Scope: key.Scope, Advertiser: key.Advertiser, Created: time.UnixMilli(key.CreatedMs).UTC()}
}

func (g *Gate) note(record *kgo.Record) {
	if key, err := topics.Keys.Decode(record.Value); err == nil && record.Value != nil {
		g.keys.Store(string(record.Key), key)
	} else {
		g.keys.Delete(string(record.Key))
	}
}

// Routes adds the calls that manage keys. visible waits until this node has read all changes to them.
func (g *Gate) Routes(admin *echo.Group, visible func(context.Context) error) {
	write := func(c echo.Context, id string, key *pb.ApiKey) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), writeWithin)
		defer cancel()
		client, err := g.Cluster.Client()
		if err != nil {
			return err
		}
		defer client.Close()
		if err := cmp.Or(client.ProduceSync(ctx, topics.Keys.Record(g.Cluster, id, key)).FirstErr(), visible(ctx)); err != nil {
			return web.Unavailable("Kafka did not acknowledge the write", err)
		}
		return nil
	}
	admin.GET("/v1/keys", g.list)
	admin.POST("/v1/keys", func(c echo.Context) error {
		key, err := readKey(c)
		if err != nil {
			return err
		}
		secret := "adloom_" + rand.Text()
		made := describe(digest(secret), key)
		made.Secret = secret
		if err := write(c, made.ID, key); err != nil {
			return err
		}
		return web.JSON(c, http.StatusCreated, made)
	})
	admin.DELETE("/v1/keys/:id", func(c echo.Context) error {
		if _, known := g.keys.Load(c.Param("id")); !known {
			return web.Refuse(http.StatusNotFound, "id", "is not a key's")
		}
		if err := write(c, c.Param("id"), nil); err != nil {
			return err
		}
		return web.JSON(c, http.StatusOK, map[string]bool{"revoked": true})
	})
}

func (g *Gate) list(c echo.Context) error {
	var keys []Key
	for id, key := range g.keys.Range {
		keys = append(keys, describe(id.(string), key.(*pb.ApiKey)))
	}
	slices.SortFunc(keys, func(a, b Key) int { return a.Created.Compare(b.Created) })
	return web.JSON(c, http.StatusOK, map[string][]Key{"keys": keys})
}

func readKey(c echo.Context) (*pb.ApiKey, error) {
	var body Key
	if err := web.Bind(c, &body); err != nil {
		return nil, err
	}
	var faults spelling.Faults
	scope, err := spelling.OneOf(Scopes...)(body.Scope)
	faults.Check("scope", err)
	if body.Name = strings.TrimSpace(body.Name); body.Name == "" || len(body.Name) > 200 {
		faults.Add("name", "must have 1 to 200 bytes")
	}
	if scope == scopeAdvertiser {
		body.Advertiser, err = spelling.ID(body.Advertiser)
		faults.Check("advertiser", err)
	} else if body.Advertiser != "" {
		faults.Add("advertiser", "applies only to the scope advertiser")
	}
	return &pb.ApiKey{Name: body.Name, Scope: scope, Advertiser: body.Advertiser, CreatedMs: time.Now().UnixMilli()}, faults.Err()
}
