(() => {
  "use strict";
  const queued = window.adloom || [];
  if (!Array.isArray(queued)) return; // loaded twice
  const script = /** @type {HTMLScriptElement} */ (document.currentScript);
  const base = script.src.replace(/\/adloom\.js.*/, "");

  /** @type {Params} */
  const consent = {};

  /** Waits a while for a CMP. Until it answers, its signal is sent empty, which is a no.
   * @param {(answered: (value?: unknown) => void) => void} listen */
  const ask = (listen) => new Promise((answered) => { setTimeout(answered, 1500); listen(answered); }).catch(() => {});

  const askCMPs = () => Promise.all([
    window.__tcfapi && ask((answered) => {
      consent.gdpr = 1;
      window.__tcfapi?.("addEventListener", 2, (data, success) => {
        if (!success) return;
        consent.gdpr = data.gdprApplies === false ? 0 : 1;
        if (data.eventStatus !== "cmpuishown") consent.gdpr_consent = data.tcString;
        answered();
      });
    }),
    window.__gpp && ask((answered) => {
      consent.gpp_sid = 0;
      window.__gpp?.("addEventListener", ({ pingData }) => {
        if (pingData?.signalStatus !== "ready") return;
        consent.gpp = pingData.gppString;
        consent.gpp_sid = pingData.applicableSections.join();
        answered();
      });
    }),
  ]);

  /** Calls wait for consent, and then for the first of them, which may set the cookie.
   * @type {Promise<unknown> | undefined} */
  let first;

  /** @param {string} path @param {Params} params @param {RequestInit} init @returns {Promise<Response>} */
  const call = (path, params, init) => {
    const answer = (first || askCMPs()).then(() => {
      const url = new URL(base + path);
      for (const [name, value] of Object.entries({ ...params, ...consent })) {
        if (value != null) url.searchParams.set(name, String(value));
      }
      return fetch(url, { method: "POST", credentials: "include", ...init });
    });
    first ||= answer.catch(() => {});
    return answer;
  };

  /** @type {RequestInit} */
  const oneWay = { mode: "no-cors", keepalive: true };
  /** @param {string} name @param {Params} params */
  const send = (name, params) => call(`/v1/${name}.gif`, params, oneWay).catch(() => {});
  /** @param {...(string[] | string | undefined)} urls */
  const track = (...urls) => urls.flat().forEach((url) => url && fetch(url, { ...oneWay, credentials: "include" }).catch(() => {}));

  /** @param {HTMLElement} element @param {string} prefix */
  const keyValues = (element, prefix) => Object.fromEntries(
    [...element.attributes].filter(({ name }) => name.startsWith("data-kv-")).map(({ name, value }) => [prefix + name.slice(8), value]));

  /** @template {keyof HTMLElementTagNameMap} K @param {K} name @param {Partial<HTMLElementTagNameMap[K]>} properties */
  const make = (name, properties) => Object.assign(document.createElement(name), properties);

  /** @param {Ad} ad @returns {HTMLElement} */
  const draw = ({ creative, click_url, click_trackers }) => {
    const { type, title = "", text, image, width, height } = creative;
    if (type === "html") {
      const frame = make("iframe", { title: title || "Advertisement" });
      frame.setAttribute("sandbox", "allow-scripts allow-popups allow-popups-to-escape-sandbox");
      frame.srcdoc = `<!doctype html><base target=_blank><body style=margin:0>${creative.html}`;
      frame.style.cssText = `display:block;border:0;width:${width ? width + "px" : "100%"};height:${height || 250}px`;
      return frame;
    }
    const link = make("a", { className: "adloom-ad", rel: "sponsored noopener" });
    if (creative.url) link.href = click_url;
    link.style.display = "block";
    link.onclick = link.onauxclick = (event) => event.button < 2 && track(click_trackers);
    if (image) {
      const picture = link.appendChild(make("img", { src: image, alt: type === "image" ? title : "" }));
      if (width && height) Object.assign(picture, { width, height });
      picture.style.cssText = "display:block;max-width:100%;height:auto";
    }
    if (type === "native") link.append(make("strong", { textContent: title }), " ", make("span", { textContent: text || "" }));
    return link;
  };

  /** A view is half of the ad for one second without a break, in a tab that is shown.
   * @param {HTMLElement} element @param {Ad} ad */
  const awaitView = (element, ad) => {
    let half = false, timer = 0;
    const check = () => {
      if (!half || document.hidden) {
        clearTimeout(timer);
        timer = 0;
      } else {
        timer ||= setTimeout(() => {
          observer.disconnect();
          document.removeEventListener("visibilitychange", check);
          track(ad.view_url, ad.view_trackers);
        }, 1000);
      }
    };
    const observer = new IntersectionObserver((entries) => {
      half = entries[entries.length - 1].intersectionRatio >= 0.5;
      check();
    }, { threshold: 0.5 });
    observer.observe(element);
    document.addEventListener("visibilitychange", check);
  };

  /** Renders an ad once its slot is near the screen and the tab is shown.
   * @param {HTMLElement} slot @param {Ad} ad */
  const place = (slot, ad) => {
    const decided = Date.now();
    const render = () => {
      if (document.hidden) return document.addEventListener("visibilitychange", render, { once: true });
      // Its place under caps and goals has lapsed by now.
      if (Date.now() - decided > 25000) return void fill([slot]);
      const element = draw(ad);
      slot.replaceChildren(element);
      slot.dataset.adloomState = "filled";
      track(ad.impression_url, ad.impression_trackers);
      awaitView(element, ad);
    };
    const observer = new IntersectionObserver((entries) => {
      if (entries.some((entry) => entry.isIntersecting)) {
        observer.disconnect();
        render();
      }
    }, { rootMargin: "200px" });
    observer.observe(slot);
  };

  /** @param {HTMLElement[]} slots */
  const fill = async (slots) => {
    for (const slot of slots) slot.dataset.adloomState = "waiting";
    const body = JSON.stringify({
      url: location.origin, kv: keyValues(script, ""),
      slots: slots.map((slot) => ({ zone: slot.dataset.adloomZone, size: slot.dataset.size, kv: keyValues(slot, "") })),
    });
    /** @type {{ads?: (Ad | null)[], detail?: string}} */
    const answer = await call("/v1/ads", {}, { body }).then((response) => response.json()).catch(() => ({}));
    if (answer.detail) console.warn("Adloom:", answer.detail);
    slots.forEach((slot, i) => {
      const ad = answer.ads?.[i];
      if (ad) return place(slot, ad);
      slot.dataset.adloomState = "empty";
      slot.style.display = "none";
    });
  };

  const fillNew = () => {
    const slots = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-adloom-zone]:not([data-adloom-state])")]);
    while (slots.length) fill(slots.splice(0, 50));
  };

  let page = "";
  /** @param {Params} [extra] */
  const pageview = (extra) => {
    send("pageview", { url: location.href, referrer: page || document.referrer, ...keyValues(script, "kv."), ...extra });
    page = location.href;
  };
  const navigated = () => location.href.split("#")[0] !== page.split("#")[0] && pageview();

  /** @type {Record<string, (...args: any[]) => unknown>} */
  const commands = {
    pageview,
    segment: (segment, expires) => send("pixel", { segment, expires }),
    remove: (remove) => send("pixel", { remove }),
    conversion: (params) => send("conversion", params),
    me: (method, path, done, body) => call("/v1/me" + path, {}, { method, body: body && JSON.stringify(body) }).then((response) => response.json()).then(done),
  };

  const start = () => {
    fillNew();
    new MutationObserver(fillNew).observe(document.body, { childList: true, subtree: true });
    if (script.dataset.pageviews !== "off") {
      for (const name of /** @type {const} */ (["pushState", "replaceState"])) {
        const original = history[name];
        history[name] = (...args) => {
          original.apply(history, args);
          // Pages replace their query all the time, to tidy it or to keep a filter.
          if (name === "pushState" || location.pathname !== new URL(page).pathname) navigated();
        };
      }
      addEventListener("popstate", navigated);
      pageview();
    }
    window.adloom = { push: (...list) => list.forEach(([name, ...args]) => commands[name](...args)) };
    window.adloom.push(...queued);
  };
  window.adloom = { push: (...list) => queued.push(...list) };
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
