// Keeps the open page up to date, and puts the search box on "/". Every page works without it.

const BETWEEN_PULSES = 300;
const UNPROMPTED = { headers: { "sealtrail-live": "1" } };
const main = document.querySelector("main");
const served = new WeakMap([...main.children].map((part) => [part, part.outerHTML]));

/** Whether the reader is typing or selecting in this part, which must then be left alone. */
function isInUse(part) {
  const fields = [...part.querySelectorAll("input, textarea, select")];
  const isUsed = (field) => field === document.activeElement || field.value !== (field.defaultValue ?? field.value);
  return fields.some(isUsed) || (!getSelection().isCollapsed && getSelection().containsNode(part, true));
}

/** Swaps a part, and keeps what the reader opened, scrolled to or focused. */
function replace(old, fresh) {
  const stops = (part) => [...part.querySelectorAll("a, summary, button")];
  const nameOf = (stop) => `${stop.getAttribute("href")} ${stop.closest("[id]").id} ${stop.textContent}`;
  const focused = stops(old).find((stop) => stop === document.activeElement);
  const scrolled = old.querySelector(".scroll")?.scrollLeft;
  for (const details of old.querySelectorAll("details[open]")) {
    fresh.querySelector(`#${CSS.escape(details.id)}`)?.setAttribute("open", "");
  }
  old.replaceWith(fresh);
  fresh.querySelector(".scroll")?.scrollTo(scrolled ?? 0, 0);
  const same = focused && stops(fresh).find((stop) => nameOf(stop) === nameOf(focused));
  same?.focus({ preventScroll: true });
}

/** Gives whether the page is now wholly as served. */
function update(page) {
  const parts = [...page.querySelector("main").children];
  let isWhole = true;
  let previous = null;
  for (const gone of [...main.children].filter((old) => !parts.some((part) => part.id === old.id))) {
    gone.remove();
  }
  for (const part of parts) {
    const old = document.getElementById(part.id);
    served.set(part, part.outerHTML);
    if (!old) {
      main.insertBefore(part, previous ? previous.nextSibling : main.firstChild);
    } else if (served.get(old) !== served.get(part)) {
      if (isInUse(old)) isWhole = false;
      else replace(old, part);
    }
    previous = document.getElementById(part.id);
  }
  return isWhole;
}

/** A pulse starts with the number of calls that wait. */
function showWaiting(pulse) {
  const waiting = Number.parseInt(pulse, 10);
  document.getElementById("waiting-count").textContent = waiting || "";
  document.title = document.title.replace(/^(\(\d+\) )?/, waiting ? `(${waiting}) ` : "");
}

async function follow(shown) {
  const offline = document.getElementById("offline");
  for (let pause = BETWEEN_PULSES; ; await new Promise((wake) => setTimeout(wake, pause))) {
    try {
      const answer = await fetch("/pulse", UNPROMPTED);
      if (!answer.ok) throw new Error("signed out");
      const pulse = await answer.text();
      showWaiting(pulse);
      if (pulse !== shown && !document.hidden) {
        const fresh = await fetch(location.href, UNPROMPTED);
        const page = new DOMParser().parseFromString(await fresh.text(), "text/html");
        if (update(page)) shown = page.body.dataset.pulse;
      }
      [offline.textContent, pause] = ["", BETWEEN_PULSES];
    } catch {
      offline.textContent = "This page is no longer updated. If the viewer has stopped, run sealtrail view again.";
      pause = 10 * BETWEEN_PULSES;
    }
  }
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

if (document.body.dataset.pulse) follow(document.body.dataset.pulse);
