const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));
const cases = document.getElementById("case");

function show(chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    panelOf(tab).hidden = tab !== chosen;
  }
  document.getElementById("case-bar")?.toggleAttribute("hidden", !panelOf(chosen).matches(".by-case"));
}

// The address keeps the tab over a reload. The slash keeps the browser from scrolling to it.
function choose(tab) {
  show(tab);
  tab.focus();
  history.replaceState(null, "", `#/${panelOf(tab).id}`);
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
  if (event.key === "s") document.querySelector("[name=layout]:not(:checked)").checked = true;
  if (event.key === "n") showCase(1);
  if (event.key === "p") showCase(-1);
});

cases?.addEventListener("change", () => showCase(0));
window.addEventListener("hashchange", showAddressed);
showAddressed();
showCase(0);
