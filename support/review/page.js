const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));
const cases = document.getElementById("case");

// The browser keeps this state with the page's entry in its history, and so over a reload.
const state = { scrolled: {}, ...history.state };
const remember = (address) => history.replaceState(state, "", address);
const layouts = [...document.querySelectorAll("[name=layout]")];
let current;
history.scrollRestoration = "manual";

function show(chosen) {
  if (current) state.scrolled[current] = scrollY;
  current = panelOf(chosen).id;
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    panelOf(tab).hidden = tab !== chosen;
  }
  document.getElementById("case-bar")?.toggleAttribute("hidden", !panelOf(chosen).matches(".by-case"));
  scrollTo(0, state.scrolled[current] ?? 0);
}

// The address keeps the tab over a reload. The slash keeps the browser from scrolling to it.
function choose(tab) {
  show(tab);
  tab.focus({ preventScroll: true });
  remember(`#/${current}`);
}

function showAddressed() {
  show(tabs.find((tab) => location.hash === `#/${panelOf(tab).id}`) ?? tabs[0]);
}

function showCase(step) {
  if (!cases) return;
  cases.selectedIndex = (cases.selectedIndex + step + cases.length) % cases.length;
  for (const panel of document.querySelectorAll(".by-case")) {
    [...panel.children].forEach((child, index) => (child.hidden = index !== cases.selectedIndex));
  }
  state.case = cases.value;
  remember();
}

function chooseLayout(layout) {
  layout.checked = true;
  state.layout = layout.id;
  remember();
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => choose(tab));
  tab.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    choose(tabs.at(next % tabs.length));
  });
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (/^[1-9]$/.test(event.key) && tabs[event.key - 1]) choose(tabs[event.key - 1]);
  if (event.key === "s") chooseLayout(layouts.find((it) => !it.checked));
  if (event.key === "n") showCase(1);
  if (event.key === "p") showCase(-1);
});

cases?.addEventListener("change", () => showCase(0));
window.addEventListener("hashchange", showAddressed);
for (const button of document.querySelectorAll("[data-file]")) {
  button.addEventListener("click", () => {
    const file = document.getElementById(button.dataset.file);
    file.open = true;
    file.scrollIntoView();
  });
}
layouts.forEach((layout) => layout.addEventListener("change", () => chooseLayout(layout)));
window.addEventListener("scrollend", () => {
  state.scrolled[current] = scrollY;
  remember();
});

if (cases) cases.selectedIndex = Math.max(0, [...cases.options].findIndex((it) => it.value === state.case));
chooseLayout(layouts.find((it) => it.id === state.layout) ?? layouts[0]);
showCase(0);
showAddressed();
