package inventory

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/adloom/adloom/topics/macro"
	"github.com/adloom/adloom/topics/pb"
)

// Ad is an ad as it is served.
type Ad struct {
	ID     string
	Size   string
	Weight int64
	// Creative is the JSON that callers get, and Trackers the members that follow it, each after a comma.
	Creative, Trackers string
	IsImage, HasMacros bool
}

func newAd(ad *pb.Ad) Ad {
	shown := struct {
		Type   string `json:"type"`
		Title  string `json:"title,omitempty"`
		Text   string `json:"text,omitempty"`
		Image  string `json:"image,omitempty"`
		HTML   string `json:"html,omitempty"`
		URL    string `json:"url,omitempty"`
		Width  int    `json:"width,omitzero"`
		Height int    `json:"height,omitzero"`
	}{Type: ad.Type, Title: ad.Title, Text: ad.Text, Image: macro.InURL(ad.Image), HTML: ad.Html, URL: macro.InURL(ad.Url)}
	if width, height, sized := strings.Cut(ad.Size, "x"); sized {
		shown.Width, _ = strconv.Atoi(width)
		shown.Height, _ = strconv.Atoi(height)
	}
	creative, _ := json.Marshal(shown) // the catalog holds only valid UTF-8
	served := Ad{ID: ad.Id, Size: ad.Size, Weight: ad.Weight, Creative: string(creative), IsImage: ad.Type == "image"}
	for i, urls := range [...][]string{ad.ImpressionTrackers, ad.ViewTrackers, ad.ClickTrackers} {
		if urls != nil {
			list, _ := json.Marshal(urls)
			served.Trackers += `,"` + [...]string{"impression", "view", "click"}[i] + `_trackers":` + macro.InURL(string(list))
		}
	}
	served.HasMacros = macro.Has(served.Creative) || macro.Has(served.Trackers)
	return served
}
