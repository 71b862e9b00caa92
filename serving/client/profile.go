package client

import "time"

// Profile is the answer of GET /v1/me.
type Profile struct {
	// Visitor is nil without a cookie, or without permission to read the profile.
	Visitor   *string      `json:"visitor"`
	Segments  []Membership `json:"segments"`
	Pageviews uint64       `json:"pageviews"`
	// UniquePages is an estimate, with a standard error of 0.8%.
	UniquePages uint64 `json:"unique_pages"`
	// NewVisitor is true until the first session has ended, and Returning after that.
	NewVisitor      bool       `json:"new_visitor"`
	Returning       bool       `json:"returning"`
	FirstSeen       *time.Time `json:"first_seen"`
	LastSeen        *time.Time `json:"last_seen"`
	InactiveSeconds *int64     `json:"inactive_seconds"`
	// Session is the latest, which may have ended.
	Session  *Session          `json:"session"`
	Activity Activity          `json:"activity"`
	Data     map[string]string `json:"data"`
	// Seen says whether all of the pages that were asked about have been viewed, and SeenCount how many.
	Seen      *bool `json:"seen,omitzero"`
	SeenCount *int  `json:"seen_count,omitzero"`
}

// Membership is a segment that a visitor is in. Until is nil if it has no end.
type Membership struct {
	Segment string     `json:"segment"`
	Until   *time.Time `json:"until"`
}

// Session is a run of events with no gap of more than 30 minutes.
type Session struct {
	Active      bool      `json:"active"`
	Started     time.Time `json:"started"`
	Ended       time.Time `json:"ended"`
	Pageviews   uint32    `json:"pageviews"`
	Impressions uint32    `json:"impressions"`
	Clicks      uint32    `json:"clicks"`
	Conversions uint32    `json:"conversions"`
	EntryPage   string    `json:"entry_page"`
	ExitPage    string    `json:"exit_page"`
	Referrer    string    `json:"referrer"`
	Country     string    `json:"country"`
	Device      string    `json:"device"`
	UTMSource   string    `json:"utm_source"`
	UTMMedium   string    `json:"utm_medium"`
	UTMCampaign string    `json:"utm_campaign"`
	UTMTerm     string    `json:"utm_term"`
	UTMContent  string    `json:"utm_content"`
}

// Activity counts the minutes and the UTC days in which a visitor did something.
type Activity struct {
	MinutesLastHour int `json:"minutes_last_hour"`
	MinutesLastDay  int `json:"minutes_last_day"`
	DaysLastWeek    int `json:"days_last_week"`
	DaysLastMonth   int `json:"days_last_month"`
	DaysLastYear    int `json:"days_last_year"`
	// Minutes and Days are for the range that was asked about.
	Minutes *int `json:"minutes,omitzero"`
	Days    *int `json:"days,omitzero"`
}

// Item is an entry of a content list.
type Item struct {
	URL   string `json:"url"`
	Title string `json:"title,omitempty"`
	Text  string `json:"text,omitempty"`
	Image string `json:"image,omitempty"`
}

// Notification is a message that the visitor has not read.
type Notification struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	Text  string `json:"text,omitempty"`
	URL   string `json:"url,omitempty"`
}
