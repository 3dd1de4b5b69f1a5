// Keeps the page current, and searches as you type. Without this, the page still works but stands still.
const search = document.querySelector("input[type=search]");
let timer, latest = 0;

function refreshIn(seconds) {
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), seconds * 1000);
}

async function refresh() {
  const mine = ++latest;
  let fresh = null;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {}
  if (mine !== latest) return;
  // A proxy's error page is no answer either.
  const answered = Boolean(fresh?.getElementById("clock"));
  document.getElementById("lost").hidden = answered;
  document.querySelector("main").classList.toggle("old", !answered);
  if (answered) show(fresh);
  refreshIn(document.getElementById("clock").dataset.seconds);
}

function show(fresh) {
  if (!search && fresh.querySelector("input[type=search]")) return location.reload();
  const focused = document.activeElement.closest("[data-live] a")?.getAttribute("href");
  const selected = getSelection().isCollapsed ? null : getSelection().anchorNode;
  document.title = fresh.title;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id) ?? document.createElement("span");
    // Text that is being copied stays, faded, since it is no longer current.
    if (part.contains(selected)) part.classList.add("old");
    else if (next.id) part.replaceWith(next);
    else part.replaceChildren();
  }
  [...document.querySelectorAll("[data-live] a")]
    .find((link) => focused && link.getAttribute("href") === focused)
    ?.focus({ preventScroll: true });
}

search?.addEventListener("input", () => {
  const url = new URL(location.href);
  url.searchParams.delete("page");
  if (search.value) url.searchParams.set("q", search.value);
  else url.searchParams.delete("q");
  history.replaceState(null, "", url);
  refreshIn(0.15);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || !search || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});
document.addEventListener("visibilitychange", () => refreshIn(0));
addEventListener("pageshow", (event) => refreshIn(event.persisted ? 0 : document.getElementById("clock").dataset.seconds));
