
const filter = document.getElementById("filter");
const statusButtons = [...document.querySelectorAll("#statuses button")];
const groups = [...document.querySelectorAll(".group")].map((group) => ({
  group,
  tests: [...group.querySelectorAll(".test")].map((test) => ({
    test,
    text: [".name", ".id"].map((part) => test.querySelector(part).textContent).join(" ").toLowerCase(),
  })),
}));
let wanted = "all";

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const { group, tests } of groups) {
    for (const { test, text } of tests) {
      test.hidden = !(["all", test.dataset.status].includes(wanted) && words.every((word) => text.includes(word)));
    }
    group.hidden = tests.every(({ test }) => test.hidden);
  }
  document.getElementById("nothing").hidden = groups.some(({ group }) => !group.hidden);
}

filter.oninput = applyFilter;
for (const button of statusButtons) {
  button.onclick = () => {
    wanted = button.value;
    for (const other of statusButtons) other.setAttribute("aria-pressed", other === button);
    applyFilter();
  };
}
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filter) return;
  event.preventDefault();
  filter.select();
  filter.focus();
});

// A player is unpacked only when its test is opened.
const mountWithin = (test) => test.querySelectorAll(".player").forEach((player) => mountPlayer(player));
document.addEventListener("toggle", ({ target }) => target.open && mountWithin(target), true);
document.querySelectorAll(".test[open]").forEach(mountWithin);
