package ingest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/maypok86/otter/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/internal/progress"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/pb"
)

const imagePath, maxImageBytes, imageCacheBytes = "/v1/images/", 900 << 10, 128 << 20

// SVG is not among them, because it can hold scripts.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// images knows where each upload is in the log, and keeps those in demand.
type images struct {
	offsets sync.Map
	cache   *otter.Cache[string, *pb.Image]
}

func (i *images) follow(cluster *topics.Cluster) *topics.Follower {
	i.cache = otter.Must(&otter.Options[string, *pb.Image]{
		MaximumWeight: imageCacheBytes, Weigher: func(_ string, image *pb.Image) uint32 { return uint32(len(image.Data)) },
	})
	return &topics.Follower{Cluster: cluster, Topic: topics.Images.Spec, Each: func(record *kgo.Record) { i.offsets.Store(string(record.Key), record.Offset) }}
}

func (s *Service) postImage(c echo.Context) error {
	data, err := web.Body(c, maxImageBytes)
	if err != nil {
		return err
	}
	image := &pb.Image{Type: http.DetectContentType(data), Data: data}
	if !slices.Contains(imageTypes, image.Type) {
		return web.Refuse(http.StatusUnsupportedMediaType, "body", "must be a PNG, JPEG, GIF or WebP image")
	}
	name := fmt.Sprintf("%.16x", sha256.Sum256(data))
	if _, stored := s.images.offsets.Load(name); !stored {
		if err := s.log.append(topics.Images.Record(s.Cluster, name, image)); err != nil {
			return err
		}
		if err := s.Progress.CatchUp(c.Request().Context(), "this node", progress.Local(s.Images.Position), topics.Images.Spec); err != nil {
			return err
		}
	}
	return web.JSON(c, http.StatusOK, map[string]string{"url": s.PublicURL + imagePath + name})
}

func (s *Service) getImage(c echo.Context) error {
	offset, stored := s.images.offsets.Load(c.Param("name"))
	if !stored {
		return web.Refuse(http.StatusNotFound, "name", "is not an image that was uploaded")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request().Context()), acknowledgeWithin) // other requests may share the read
	defer cancel()
	image, err := s.images.cache.Get(ctx, c.Param("name"), otter.LoaderFunc[string, *pb.Image](func(ctx context.Context, _ string) (*pb.Image, error) {
		return s.readImage(ctx, offset.(int64))
	}))
	if err != nil {
		return web.Unavailable("the image could not be read from Kafka", err)
	}
	c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	c.Response().Header().Set("X-Content-Type-Options", "nosniff")
	return c.Blob(http.StatusOK, image.Type, image.Data)
}

func (s *Service) readImage(ctx context.Context, offset int64) (*pb.Image, error) {
	reader, err := s.Cluster.Read(ctx, topics.Images.At(0, offset))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var records []*kgo.Record
	for len(records) == 0 {
		if records, err = reader.Poll(ctx, 1, 0); err != nil {
			return nil, err
		}
	}
	return topics.Images.Decode(records[0].Value)
}
