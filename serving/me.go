package serving

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/adloom/adloom/internal/consent"
	"github.com/adloom/adloom/internal/web"
	"github.com/adloom/adloom/serving/client"
	"github.com/adloom/adloom/serving/inventory"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
	"github.com/adloom/adloom/topics/spelling"
)

// subject is the visitor whom a call is about. The profile is empty if there is none, or it may not be read.
type subject struct {
	echo.Context
	*pb.Profile
	visitor string
	index   *inventory.Index
	nowMs   int64
}

// profileRoutes serves each view of a profile to its own visitor, and for any visitor to a trusted server.
func (s *Service) profileRoutes(forSites func(string, string, echo.HandlerFunc), admin *echo.Group) {
	for path, view := range map[string]func(*subject) (any, error){
		"": (*subject).summary, "/segments": (*subject).segmentList, "/fresh": (*subject).fresh, "/notifications": (*subject).unread,
	} {
		forSites(http.MethodGet, "/v1/me"+path, func(c echo.Context) error {
			if caller := s.Read(c.Request(), time.Now()); caller.Allow(consent.UseProfile) {
				return s.answerAbout(c, caller.Visitor, view)
			}
			return s.answerAbout(c, "", view)
		})
		admin.GET("/v1/visitors/:id"+path, func(c echo.Context) error {
			visitor, err := web.VisitorParam(c)
			if err != nil {
				return err
			}
			return s.answerAbout(c, visitor, view)
		})
	}
}

func (s *Service) answerAbout(c echo.Context, visitor string, view func(*subject) (any, error)) error {
	v := &subject{Context: c, Profile: new(pb.Profile), visitor: visitor, index: s.store.Index()}
	if visitor != "" {
		stored, err := s.profiles.read(visitor, false, max(patientRead, s.RedisDeadline))
		if err != nil {
			return web.Unavailable("Redis did not answer", err)
		}
		if err := v.UnmarshalVTUnsafe([]byte(stored.profile)); err != nil {
			return err
		}
	}
	if v.nowMs = time.Now().UnixMilli(); v.nowMs >= v.LapsesMs {
		v.Profile = new(pb.Profile)
	}
	answer, err := view(v)
	if err != nil {
		return err
	}
	return web.JSON(c, http.StatusOK, answer)
}

func instant(unixMs int64) *time.Time {
	if unixMs == 0 {
		return nil
	}
	return new(time.UnixMilli(unixMs).UTC())
}

func (v *subject) segments() (list []client.Membership) {
	profile.Segments(v.Profile, v.index.Rules, v.nowMs, func(in profile.Interval) {
		list = append(list, client.Membership{Segment: in.Segment, Until: instant(in.UntilMs)})
	})
	slices.SortFunc(list, func(a, b client.Membership) int { return cmp.Compare(a.Segment, b.Segment) })
	return list
}

func (v *subject) segmentList() (any, error) {
	return map[string][]client.Membership{"segments": v.segments()}, nil
}

func (v *subject) summary() (any, error) {
	a := v.Activity
	open := v.nowMs <= a.GetLastMs()+profile.SessionGapMs
	me := &client.Profile{
		Segments: v.segments(), Pageviews: a.GetPageviews(), UniquePages: min(profile.Pages(a).Estimate(), a.GetPageviews()),
		NewVisitor: a == nil || open && !profile.Returned(v.Profile),
		FirstSeen:  instant(a.GetFirstMs()), LastSeen: instant(a.GetLastMs()),
		Session: sessionOf(profile.LatestSession(v.Profile), open), Data: map[string]string{},
		Activity: client.Activity{
			MinutesLastHour: profile.Minutes.CountLast(a.GetMinutes(), 60, v.nowMs),
			MinutesLastDay:  profile.Minutes.CountLast(a.GetMinutes(), 24*60, v.nowMs),
			DaysLastWeek:    profile.Days.CountLast(a.GetDays(), 7, v.nowMs),
			DaysLastMonth:   profile.Days.CountLast(a.GetDays(), 30, v.nowMs),
			DaysLastYear:    profile.Days.CountLast(a.GetDays(), 365, v.nowMs),
		},
	}
	if me.Returning = !me.NewVisitor; v.visitor != "" {
		me.Visitor = &v.visitor
	}
	if a != nil {
		me.InactiveSeconds = new(max(0, v.nowMs-a.LastMs) / 1000)
	}
	for _, d := range v.Data {
		if profile.Holds(d, v.nowMs) {
			me.Data[d.Name] = d.Value
		}
	}
	return me, cmp.Or(v.addSeen(me), v.addRange(&me.Activity))
}

// addSeen tests the pages that the call names, one by one or as a content list.
func (v *subject) addSeen(me *client.Profile) error {
	pages := v.pagesInQuery()
	if v.QueryParam("list") != "" {
		list, err := v.contentList()
		if err != nil {
			return err
		}
		for _, item := range list {
			pages = append(pages, item.Page)
		}
	} else if pages == nil {
		return nil
	}
	count := 0
	for _, page := range pages {
		if profile.Seen(v.Activity, page) {
			count++
		}
	}
	me.Seen, me.SeenCount = new(count == len(pages)), &count
	return nil
}

func (v *subject) pagesInQuery() (pages []string) {
	for name, value := range web.Params(v.Request()) {
		if name == "url" {
			pages = append(pages, v.index.Catalog.Page(value))
		}
	}
	return pages
}

func (v *subject) addRange(activity *client.Activity) error {
	if v.QueryParam("from")+v.QueryParam("to") == "" {
		return nil
	}
	from, to, faults := spelling.Range(v.QueryParam("from"), v.QueryParam("to"), time.UTC)
	activity.Minutes = new(profile.Minutes.Count(v.Activity.GetMinutes(), from.UnixMilli(), to.UnixMilli()-1))
	activity.Days = new(profile.Days.Count(v.Activity.GetDays(), from.UnixMilli(), to.UnixMilli()-1))
	return faults.Err()
}

func sessionOf(s *pb.Session, open bool) *client.Session {
	if s == nil {
		return nil
	}
	utm := s.Entry.GetUtm()
	return &client.Session{
		Active: open, Started: *instant(s.StartedMs), Ended: *instant(s.EndedMs),
		Pageviews: s.Pageviews, Impressions: s.Impressions, Clicks: s.Clicks, Conversions: s.Conversions,
		EntryPage: s.Entry.GetUrl(), ExitPage: cmp.Or(s.Exit, s.Entry).GetUrl(), Referrer: s.Entry.GetReferrer(),
		Country: s.Country, Device: s.Device, UTMSource: utm.GetSource(), UTMMedium: utm.GetMedium(),
		UTMCampaign: utm.GetCampaign(), UTMTerm: utm.GetTerm(), UTMContent: utm.GetContent(),
	}
}
