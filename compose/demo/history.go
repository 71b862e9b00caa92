package demo

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/adloom/adloom/internal/adminapi"
)

const historyDays, pastVisitors, pagesPerHour = 14, 2500, 26

type pastEvent map[string]any

// sendHistory posts two weeks of visits as trusted events, with a daily peak and quieter weekends.
func sendHistory(ctx context.Context, stack adminapi.Runtime) error {
	var batch bytes.Buffer
	now := time.Now().UTC()
	for at := now.AddDate(0, 0, -historyDays); at.Before(now); {
		busy := (1 + 0.7*math.Cos(float64(at.Hour()-15)/12*math.Pi)) * (1.15 - now.Sub(at).Hours()/24/50)
		if at.Weekday()%6 == 0 {
			busy *= 0.7
		}
		for _, e := range pastVisit(stack.DemoURL, at, now) {
			_ = json.MarshalWrite(&batch, e)
			batch.WriteByte('\n')
		}
		if at = at.Add(time.Duration(rand.ExpFloat64() * 2 / busy / pagesPerHour * float64(time.Hour))); batch.Len() > 1<<20 || !at.Before(now) {
			if _, err := stack.Call(ctx, http.MethodPost, "/v1/events", batch.Bytes()); err != nil {
				return err
			}
			batch.Reset()
		}
	}
	return nil
}

func pastVisit(site string, at, now time.Time) (events []pastEvent) {
	number := rand.IntN(1 + rand.IntN(pastVisitors))
	reader := interests[number%len(interests)]
	add := func(kind string, e pastEvent) {
		e["type"], e["visitor"], e["time"] = kind, fmt.Sprint("reader-", number), at
		e["country"], e["device"] = []string{"NL", "NL", "BE", "DE", "GB"}[number%5], []string{"mobile", "desktop", "mobile", "tablet"}[number%4]
		events = append(events, e)
	}
	add("pixel", pastEvent{"segment": []string{reader.segment, interests[number/7%len(interests)].segment}[:1+number%4/3], "expires": 7 * 86400})
	for pages := 1 + rand.IntN(3); pages > 0 && at.Before(now); pages, at = pages-1, at.Add(time.Duration(20+rand.IntN(200))*time.Second) {
		add("pageview", pastEvent{"url": fmt.Sprintf("%s/%s/story-%d", site, reader.section, rand.IntN(30))})
		for _, zone := range []string{"top", "sidebar"} {
			lineItem, ad := pastAd(reader, zone)
			decision := fmt.Sprintf("%016x", rand.Uint64())
			for i, chance := range []float64{1, viewed, reader.clickRate(lineItem) / viewed, 0.12} {
				if rand.Float64() >= chance {
					break
				}
				add([]string{"impression", "view", "click", "conversion"}[i], pastEvent{"decision": decision, "ad": ad, "zone": zone, "value": 60 * (i / 3)})
			}
		}
	}
	return events
}

func pastAd(reader interest, zone string) (lineItem, ad string) {
	choices := [][2]string{{"tents", "tents-pitch"}, {"pans", "pans-iron"}}
	if reader.segment == "hiking" && zone == "sidebar" {
		choices = append(choices, [2]string{"boots", "boots-dry"}, [2]string{"boots", "boots-light"})
	} else if reader.section == "food" && zone == "top" {
		choices = append(choices, [2]string{"recipe-box", "recipe-box-trial"})
	}
	chosen := choices[rand.IntN(len(choices))]
	return chosen[0], chosen[1]
}
