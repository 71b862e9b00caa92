// Conveniences only: every page works without them.

if (matchMedia("(max-width: 52rem)").matches) document.querySelector(".menu")?.removeAttribute("open");

document.querySelector("[data-stored] #id")?.setAttribute("readonly", "");
/** @type {HTMLElement | null} */ (document.querySelector("[aria-invalid]"))?.focus();
document.querySelector("#zones-of-time")?.append(...["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone) => new Option(zone)));

for (const form of document.forms) {
  form.addEventListener("submit", (event) => {
    if (form.dataset.confirm && !confirm(form.dataset.confirm)) event.preventDefault();
  });
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const snippet = /** @type {Element} */ (button.previousElementSibling);
    getSelection()?.selectAllChildren(snippet); // for a page that has no clipboard, over plain HTTP
    await navigator.clipboard.writeText(snippet.textContent ?? "");
    button.textContent = "Copied";
  });
}

for (const part of document.querySelectorAll("[data-refresh]")) {
  setInterval(async () => {
    if (document.hidden) return;
    const answer = await fetch(part.getAttribute("data-refresh") ?? "");
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(part.id);
    if (fresh) part.replaceChildren(...fresh.childNodes);
  }, 5000);
}
