"use strict";
// Names and labels come from the cluster, so they reach the page only as text nodes.
const { groups, map, lostNodes } = JSON.parse(document.getElementById("data").textContent);
const pageSize = 100;
const effects = {
  Down: "Loses quorum", AlreadyDown: "Already down", Unknown: "Unknown", Degraded: "Keeps quorum", Unaffected: "Unaffected",
};
const view = { domain: null, verdict: null, shown: pageSize };
const byId = (id) => document.getElementById(id);
const quantity = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// choose sets or, on a second click, clears one field of the view.
function choose(field, value, button, among) {
  view[field] = view[field] === value ? null : value;
  among.querySelector('[aria-pressed="true"]')?.setAttribute("aria-pressed", "false");
  button?.setAttribute("aria-pressed", String(view[field] !== null));
  view.shown = pageSize;
  drawGroups();
}

function drawDomains(parent, domains) {
  for (const domain of domains) {
    const label = domain.children ? `${domain.level} ${domain.value || "(no label)"}` : domain.value;
    const tone = domain.down > 0 ? "hurts" : domain.hits.Unknown ? "Unknown" : Object.keys(domain.hits).length > 0 ? "holds" : "";
    const button = element("button", tone, element("span", "", label));
    if (domain.down > 0) button.append(element("b", "", domain.down));
    button.title = domain.name;
    button.onclick = () => choose("domain", domain, button, byId("map"));
    parent.classList.toggle("leaves", !domain.children);
    parent.append(domain.children ? element("div", "domain", button, drawDomains(element("div", "inside"), domain.children)) : button);
  }
  return parent;
}

function rows() {
  if (!view.domain) return groups.map((group) => ({ group, effect: group.loss?.effect, left: group.loss?.ready }));
  return Object.keys(effects).flatMap((effect) =>
    (view.domain.hits[effect] ?? []).map(([index, left]) => ({ group: groups[index], effect, left })));
}

function drawRow({ group, effect, left }) {
  const badge = element("b", effect ?? group.verdict, effect ? effects[effect] : group.verdict);
  const count = effect ? `${left} of ${group.size} left, needs ${group.needed}` : `${group.ready} of ${group.size} ready`;
  const facts = [count, group.quorum, group.layout, effect && group.verdict, group.reason].filter(Boolean);
  const row = element("li", "",
    element("details", "", element("summary", "", badge, group.name), element("p", "", group.members.join(", "))),
    element("p", "", facts.join(" · ")));
  if (group.advice) row.append(element("p", "advice", `To fix: ${group.advice}`));
  return row;
}

function summary(matching) {
  const { domain } = view;
  if (!domain) return `${quantity(matching, "group", "groups")}, worst first.`;
  const primaries = domain.primaries > 0 ? ` It holds ${quantity(domain.primaries, "primary", "primaries")}.` : "";
  const unknown = domain.hits.Unknown ? ` For ${quantity(domain.hits.Unknown.length, "group", "groups")} it is not known.` : "";
  return `${quantity(domain.down, "group loses", "groups lose")} quorum, and ` +
    `${quantity(domain.hits.Degraded?.length ?? 0, "keeps", "keep")} it with fewer members.${unknown}${primaries}`;
}

function drawGroups() {
  const text = byId("search").value.trim().toLowerCase();
  const matching = rows().filter(({ group }) =>
    (!view.verdict || group.verdict === view.verdict) && group.name.toLowerCase().includes(text));
  const overview = lostNodes > 0 ? `Without ${quantity(lostNodes, "node", "nodes")}` : "All groups";
  byId("title").textContent = view.domain ? `Without ${view.domain.name}` : overview;
  byId("summary").textContent = summary(matching.length);
  byId("reset").hidden = !view.domain;
  byId("groups").replaceChildren(...matching.slice(0, view.shown).map(drawRow));
  byId("more").hidden = matching.length <= view.shown;
  byId("more").textContent = `Show more (${(matching.length - view.shown).toLocaleString("en")} left)`;
}

for (const verdict of ["AtRisk", "Unknown", "Limited", "Safe"]) {
  const count = groups.filter((group) => group.verdict === verdict).length;
  const button = element("button", verdict, element("b", "", count.toLocaleString("en")), ` ${verdict}`);
  button.onclick = () => choose("verdict", verdict, button, byId("verdicts"));
  byId("verdicts").append(button);
}
byId("reset").onclick = () => choose("domain", null, null, byId("map"));
byId("search").oninput = () => { view.shown = pageSize; drawGroups(); };
byId("more").onclick = () => { view.shown += pageSize; drawGroups(); };
drawDomains(byId("map"), map.children ?? []);
drawGroups();
