-- +goose NO TRANSACTION
-- +goose Up
ALTER TABLE pixels
    COMMENT COLUMN time 'When it happened',
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN segment 'A segment code',
    COMMENT COLUMN action 'join or remove',
    COMMENT COLUMN expires 'Seconds until the membership ends';

ALTER TABLE pageviews
    COMMENT COLUMN time 'When it happened',
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN url 'The page, without its query',
    COMMENT COLUMN referrer 'The page before',
    COMMENT COLUMN kv 'Custom values, each as key=value',
    COMMENT COLUMN country 'ISO 3166-1 code, or empty',
    COMMENT COLUMN device 'desktop, mobile, tablet, tv, or empty',
    COMMENT COLUMN utm_source 'A campaign parameter of the page',
    COMMENT COLUMN utm_medium 'A campaign parameter of the page',
    COMMENT COLUMN utm_campaign 'A campaign parameter of the page',
    COMMENT COLUMN utm_term 'A campaign parameter of the page',
    COMMENT COLUMN utm_content 'A campaign parameter of the page';

ALTER TABLE ad_events
    COMMENT COLUMN type 'The kind of event',
    COMMENT COLUMN time 'When it happened',
    COMMENT COLUMN impression_time 'The time under which reports count it',
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN decision 'The id that the events of one served ad share',
    COMMENT COLUMN ad 'The ad id',
    COMMENT COLUMN line_item 'The line item id',
    COMMENT COLUMN campaign 'The campaign id',
    COMMENT COLUMN advertiser 'The advertiser id',
    COMMENT COLUMN zone 'The zone id',
    COMMENT COLUMN site 'The site id',
    COMMENT COLUMN segments 'The segments of the visitor at the impression',
    COMMENT COLUMN country 'ISO 3166-1 code, or empty',
    COMMENT COLUMN device 'desktop, mobile, tablet, tv, or empty',
    COMMENT COLUMN cost_micros 'What was billed, in millionths',
    COMMENT COLUMN implied 'An impression that its view or click proved',
    COMMENT COLUMN name 'The name',
    COMMENT COLUMN value_micros 'The value of the conversion, in millionths',
    COMMENT COLUMN order_id 'The order id',
    COMMENT COLUMN attribution 'click, view, impression, or empty if no ad is credited';

ALTER TABLE impressions
    COMMENT COLUMN time 'When it happened',
    COMMENT COLUMN impression_time 'The time under which reports count it',
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN decision 'The id that the events of one served ad share',
    COMMENT COLUMN ad 'The ad id',
    COMMENT COLUMN line_item 'The line item id',
    COMMENT COLUMN campaign 'The campaign id',
    COMMENT COLUMN advertiser 'The advertiser id',
    COMMENT COLUMN zone 'The zone id',
    COMMENT COLUMN site 'The site id',
    COMMENT COLUMN segments 'The segments of the visitor at the impression',
    COMMENT COLUMN country 'ISO 3166-1 code, or empty',
    COMMENT COLUMN device 'desktop, mobile, tablet, tv, or empty',
    COMMENT COLUMN cost_micros 'What was billed, in millionths',
    COMMENT COLUMN implied 'An impression that its view or click proved';

ALTER TABLE views
    COMMENT COLUMN time 'When it happened',
    COMMENT COLUMN impression_time 'The time under which reports count it',
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN decision 'The id that the events of one served ad share',
    COMMENT COLUMN ad 'The ad id',
    COMMENT COLUMN line_item 'The line item id',
    COMMENT COLUMN campaign 'The campaign id',
    COMMENT COLUMN advertiser 'The advertiser id',
    COMMENT COLUMN zone 'The zone id',
    COMMENT COLUMN site 'The site id',
    COMMENT COLUMN segments 'The segments of the visitor at the impression',
    COMMENT COLUMN country 'ISO 3166-1 code, or empty',
    COMMENT COLUMN device 'desktop, mobile, tablet, tv, or empty',
    COMMENT COLUMN cost_micros 'What was billed, in millionths';

ALTER TABLE clicks
    COMMENT COLUMN time 'When it happened',
    COMMENT COLUMN impression_time 'The time under which reports count it',
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN decision 'The id that the events of one served ad share',
    COMMENT COLUMN ad 'The ad id',
    COMMENT COLUMN line_item 'The line item id',
    COMMENT COLUMN campaign 'The campaign id',
    COMMENT COLUMN advertiser 'The advertiser id',
    COMMENT COLUMN zone 'The zone id',
    COMMENT COLUMN site 'The site id',
    COMMENT COLUMN segments 'The segments of the visitor at the impression',
    COMMENT COLUMN country 'ISO 3166-1 code, or empty',
    COMMENT COLUMN device 'desktop, mobile, tablet, tv, or empty',
    COMMENT COLUMN cost_micros 'What was billed, in millionths';

ALTER TABLE conversions
    COMMENT COLUMN time 'When it happened',
    COMMENT COLUMN impression_time 'The time under which reports count it',
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN decision 'The id that the events of one served ad share',
    COMMENT COLUMN ad 'The ad id',
    COMMENT COLUMN line_item 'The line item id',
    COMMENT COLUMN campaign 'The campaign id',
    COMMENT COLUMN advertiser 'The advertiser id',
    COMMENT COLUMN zone 'The zone id',
    COMMENT COLUMN site 'The site id',
    COMMENT COLUMN segments 'The segments of the visitor at the impression',
    COMMENT COLUMN country 'ISO 3166-1 code, or empty',
    COMMENT COLUMN device 'desktop, mobile, tablet, tv, or empty',
    COMMENT COLUMN cost_micros 'What was billed, in millionths',
    COMMENT COLUMN name 'The name',
    COMMENT COLUMN value_micros 'The value of the conversion, in millionths',
    COMMENT COLUMN order_id 'The order id',
    COMMENT COLUMN attribution 'click, view, impression, or empty if no ad is credited';

ALTER TABLE invalid
    COMMENT COLUMN time 'When it happened',
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN type 'The kind of event',
    COMMENT COLUMN reason 'Why it was set aside',
    COMMENT COLUMN detail 'The cause in words',
    COMMENT COLUMN decision 'The id that the events of one served ad share',
    COMMENT COLUMN ad 'The ad id',
    COMMENT COLUMN zone 'The zone id';

ALTER TABLE sessions
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN started 'The first event',
    COMMENT COLUMN ended 'The last event',
    COMMENT COLUMN pageviews 'A count',
    COMMENT COLUMN impressions 'A count',
    COMMENT COLUMN clicks 'A count',
    COMMENT COLUMN conversions 'A count',
    COMMENT COLUMN country 'ISO 3166-1 code, or empty',
    COMMENT COLUMN device 'desktop, mobile, tablet, tv, or empty',
    COMMENT COLUMN entry_page 'The first page',
    COMMENT COLUMN exit_page 'The last page',
    COMMENT COLUMN referrer 'The page before',
    COMMENT COLUMN utm_source 'A campaign parameter of the page',
    COMMENT COLUMN utm_medium 'A campaign parameter of the page',
    COMMENT COLUMN utm_campaign 'A campaign parameter of the page',
    COMMENT COLUMN utm_term 'A campaign parameter of the page',
    COMMENT COLUMN utm_content 'A campaign parameter of the page';

ALTER TABLE catalog
    COMMENT COLUMN kind 'A list of the catalog, such as line_items, or ads',
    COMMENT COLUMN id 'The id',
    COMMENT COLUMN name 'The name',
    COMMENT COLUMN parent 'The id of its site, advertiser, campaign or line item',
    COMMENT COLUMN deleted 'It is no longer in the catalog';

ALTER TABLE memberships
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN segment 'A segment code',
    COMMENT COLUMN since 'When the membership began',
    COMMENT COLUMN until 'When it ends, or null';

ALTER TABLE audiences
    COMMENT COLUMN visitor 'The visitor id. Empty if anonymous or erased',
    COMMENT COLUMN segments 'The segments that the visitor is in now';
