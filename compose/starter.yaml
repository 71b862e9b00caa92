# An Adloom catalog. Load it with: adloom apply catalog.yaml
# docs/catalog.md explains the format, and docs/reference/catalog.md lists every key.

sites:
  - id: my-site
    origins: ["http://localhost:3000"] # the pages that may ask for ads

zones: # one for each place where an ad goes
  - {id: sidebar, site: my-site}

advertisers:
  - {id: acme, name: Acme}

campaigns:
  - {id: launch, advertiser: acme, timezone: UTC} # the zone of its dates and daily goals

line_items:
  - id: boots
    campaign: launch
    zones: [sidebar] # leave it out for every zone
    price: {cpm: 2.50} # or cpc, or cpa
    # end: 2030-01-31
    # goal: {impressions: 100000}
    # frequency_caps: [{max: 3, per: 24h}]
    targeting:
      segment: {include: [hiking]} # visitors join with /v1/pixel.gif?segment=hiking
    ads:
      - {id: boots-a, title: Dry feet, text: Boots for any trail., url: "https://acme.example/boots"}

  - id: fallback
    campaign: launch
    priority: house # shown when nothing else is
    ads:
      - {id: fallback-a, title: Advertise here, url: "https://acme.example/contact"}
