sites:
  - {id: news, name: The Daily Sample, origins: ["https://news.example"]}
zones:
  - {id: top, name: Above the story, site: news}
  - {id: sidebar, name: Sidebar, site: news}
  - {id: footer, name: Foot of the page, site: news}
advertisers:
  - {id: acme, name: Acme Outdoors}
  - {id: larder, name: The Larder}
  - {id: publisher, name: The Daily Sample}
campaigns:
  - {id: spring, name: Spring range, advertiser: acme, timezone: Europe/Amsterdam}
  - {id: kitchen, name: Kitchen week, advertiser: larder}
  - {id: own, name: Own promotions, advertiser: publisher}
line_items:
  - id: boots
    name: Boots for hikers
    campaign: spring
    zones: [sidebar]
    price: {cpm: 6.00}
    frequency_caps: [{max: 5, per: 1h}]
    targeting:
      segment: {include: [hiking]}
    ads:
      - {id: boots-dry, title: Dry feet on any trail, text: Boots with a five-year seal., url: "https://news.example/shop/boots"}
      - {id: boots-light, title: 400 grams a boot, text: Our lightest pair yet., url: "https://news.example/shop/boots"}
  - id: tents
    name: Tents, paid by the click
    campaign: spring
    price: {cpc: 0.12}
    ads:
      - {id: tents-pitch, title: Pitched in a minute, text: Tents for two to six., url: "https://news.example/shop/tents"}
  - id: pans
    name: Pans, paid by the click
    campaign: kitchen
    price: {cpc: 0.12}
    ads:
      - {id: pans-iron, title: Cast iron for life, text: Seasoned and ready to use., url: "https://news.example/shop/pans"}
  - id: recipe-box
    name: Recipe box launch
    campaign: kitchen
    zones: [top]
    priority: guaranteed
    price: {cpm: 8.00}
    daily_goal: {impressions: 2000}
    pacing: even
    targeting:
      kv.section: {include: [food]}
    ads:
      - {id: recipe-box-trial, title: Three dinners delivered, text: The first box is on us., url: "https://news.example/shop/box"}
  - id: newsletter
    name: Newsletter
    campaign: own
    priority: house
    ads:
      - {id: newsletter-morning, title: The morning letter, text: Five stories at seven., url: "https://news.example/shop/letter"}
segments:
  - {id: hiking, name: Hikers}
  - {id: cooking, name: Cooks}
  - {id: sports-fan, name: Sports fans, rule: {pageviews: {path: /sports/*, at_least: 2, within: 7d}}}
content_lists:
  - id: featured
    items:
      - {url: "https://news.example/outdoors/a-week-on-the-ridge", title: A week on the ridge}
      - {url: "https://news.example/sports/the-cup-final", title: The cup final}
      - {url: "https://news.example/food/bread-without-kneading", title: Bread without kneading}
      - {url: "https://news.example/sports/ten-laps-to-go", title: Ten laps to go}
      - {url: "https://news.example/outdoors/maps-for-beginners", title: Maps for beginners}
      - {url: "https://news.example/food/soup-for-a-crowd", title: Soup for a crowd}
notifications:
  - {id: welcome, text: Welcome. Dismiss this notice and it stays away.}
  - {id: season-pass, segments: [sports-fan], text: You follow sports. A season pass is half price this week.}
