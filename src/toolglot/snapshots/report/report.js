// Filters the sampled rows. It only hides and shows them: no text of the dataset ever passes through here as markup.
const filters = document.querySelector("#filters");
const rows = [...document.querySelectorAll(".row")];

function filter() {
  const words = filters.querySelector("input").value.toLowerCase();
  const chosen = [...filters.querySelectorAll("select")].filter((select) => select.value);
  for (const row of rows) {
    const fits = chosen.every((select) => row.dataset[select.name] === select.value);
    row.hidden = !(fits && row.textContent.toLowerCase().includes(words));
  }
  filters.querySelector("output").textContent = rows.filter((row) => !row.hidden).length;
}

filters.addEventListener("input", filter);
window.addEventListener("pageshow", filter);
