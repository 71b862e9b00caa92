package serving

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"
	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/internal/token"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/serving/inventory"
)

// emailLifetime is how long an email's image and link keep to the same ad.
const emailLifetime = 180 * 24 * time.Hour

var (
	//go:embed frame.html
	frameSource string
	frame       = template.Must(template.New("frame").Parse(frameSource))
)

type framedAd struct {
	Creative struct {
		Type  string        `json:"type"`
		Title string        `json:"title"`
		Text  string        `json:"text"`
		Image string        `json:"image"`
		URL   string        `json:"url"`
		HTML  template.HTML `json:"html"`
	} `json:"creative"`
	ImpressionURL string   `json:"impression_url"`
	ClickURL      string   `json:"click_url"`
	Pixels        []string `json:"impression_trackers"`
	ClickTrackers []string `json:"click_trackers"`
}

// getFrame answers with a page for an iframe. Its sandbox keeps a creative's scripts out of Adloom's origin.
func (s *Service) getFrame(c echo.Context) error {
	return s.withSlot(c, s.browserVisit(c), func(r *request, zone *inventory.Zone, page string) error {
		var ad *framedAd
		if r.fromBrowser(page); r.fill(zone) {
			if err := json.Unmarshal(r.body, &ad); err != nil {
				return err
			}
			ad.Pixels = append(ad.Pixels, ad.ImpressionURL)
		}
		c.Response().Header().Set("Content-Security-Policy", "sandbox allow-scripts allow-popups allow-popups-to-escape-sandbox")
		c.Response().Header().Set("Content-Type", echo.MIMETextHTMLCharsetUTF8)
		return frame.Execute(c.Response(), ad)
	})
}

func (s *Service) emailImage(c echo.Context) error {
	return s.email(c, token.ImpressionPath+"%s?image", web.Pixel)
}

func (s *Service) emailLink(c echo.Context) error {
	return s.email(c, token.ClickPath+"%s", func(echo.Context) error { return web.Fail(http.StatusNotFound, "there is no ad to go to") })
}

// email decides once for each zone and key, whichever of the image and the link is fetched first.
func (s *Service) email(c echo.Context, path string, unfilled echo.HandlerFunc) error {
	if c.QueryParam("key") == "" {
		return web.Refuse(http.StatusBadRequest, "key", "is required, and must differ for each recipient and message")
	}
	return s.withSlot(c, s.arrive(c.Request()), func(r *request, zone *inventory.Zone, _ string) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), patientRead)
		defer cancel()
		digest := sha256.Sum256([]byte(zone.Config.Id + "/" + c.QueryParam("key")))
		key := s.profiles.keys.Shared(fmt.Sprintf("email:%x", digest[:16]))
		sealed, err := s.Redis.Get(ctx, key).Result()
		if errors.Is(err, redis.Nil) {
			s.Requests.Describe(c.Request()).AddTo(&r.Facts)
			if r.ImagesOnly = true; !r.fill(zone) {
				return unfilled(c)
			}
			if err = s.Redis.SetNX(ctx, key, r.token, emailLifetime).Err(); err == nil {
				sealed, err = s.Redis.Get(ctx, key).Result()
			}
		}
		if err != nil {
			return web.Unavailable("Redis did not answer", err)
		}
		return c.Redirect(http.StatusFound, string(s.Requests.AppendBaseURL(nil, c.Request()))+fmt.Sprintf(path, sealed))
	})
}
