// Fetches the page again while its content asks for it, and swaps in the parts that are marked as live.
const toggle = document.querySelector("#live input");
const seconds = () => Number(document.querySelector("[data-refresh]")?.dataset.refresh);

function isInUse(part) {
  const selection = getSelection();
  return part.querySelector(":focus-visible, :active") || (!selection.isCollapsed && selection.containsNode(part, true));
}

async function refresh() {
  const response = await fetch(location.href, { redirect: "manual" });
  const hasEnded = response.type === "opaqueredirect" || response.status === 404; // The session, or what was shown.
  if (hasEnded) return location.reload();
  if (!response.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const parts = [...document.querySelectorAll("[data-live]")];
  if (parts.some(isInUse)) return;
  for (const shown of document.querySelectorAll("details[id]")) {
    fresh.getElementById(shown.id)?.toggleAttribute("open", shown.open);
  }
  for (const part of parts) {
    const next = fresh.getElementById(part.id);
    if (!next.isEqualNode(part)) part.replaceWith(next);
  }
}

function schedule() {
  toggle.parentElement.hidden = !seconds();
  if (!seconds()) return;
  setTimeout(async () => {
    if (toggle.checked && !document.hidden) await refresh().catch(console.warn); // The server may be restarting.
    schedule();
  }, seconds() * 1000);
}

if (toggle) schedule();
