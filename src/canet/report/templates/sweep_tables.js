// The tables, worked out again for the jobs that pass the filters.
const MOST_JOBS = 2000;
const variance = (values, middle = mean(values)) => mean(values.map(each => (each - middle) ** 2)) * values.length / (values.length - 1);
const signed = number => (number < 0 ? "" : "+") + number.toFixed(3);
const bySetting = some => {
  const all = groups(some, job => `${job.task}\n${job.setting}`);
  return (task, setting) => all.get(`${task}\n${setting}`) ?? [];
};
// Seeds share a split's test rows, so they are averaged first.
const bySplit = (some, name) => new Map([...groups(some.filter(job => job[name] != null), job => job.split)]
  .map(([split, own]) => [split, mean(own.map(job => job[name]))]));

// As in comparison.csv. The reference stays the same when it is filtered out.
function pairedDifferences() {
  const own = bySetting(finished()), whole = bySetting(jobs.filter(job => job.status === "done"));
  return data.rows.paired.map(([task, setting]) => {
    const { reference, overlap } = data.tasks[task], some = own(task, setting), filtered = own(task, reference);
    const seeds = new Set(some.map(job => job.settings.seed));
    const theirs = bySplit(filtered.length ? filtered : whole(task, reference).filter(job => seeds.has(job.settings.seed)), leading.score);
    const gaps = [...bySplit(some, leading.score)].filter(([split]) => theirs.has(split)).map(([split, score]) => score - theirs.get(split));
    const reach = Math.sqrt((1 / gaps.length + overlap) * variance(gaps)) * data.student[gaps.length - 2];
    return { task, setting, isShown: some.length > 0, isReference: setting === reference, splits: gaps.length, difference: mean(gaps), reach };
  });
}

// The chart and the table show the same problem.
function chosenPairs(section) {
  const pairs = pairedDifferences();
  const problem = choice(section, "Problem", [...new Set(pairs.filter(pair => pair.isShown).map(pair => pair.task))], null, String);
  return pairs.map(pair => ({ ...pair, isShown: pair.isShown && pair.task === problem }));
}

function sortAsChosen(section) {
  const [sign, ...name] = state.get(`${section.id}.sort`) ?? "", heads = [...section.querySelectorAll("th")];
  const head = heads.find(each => each.textContent === name.join(""));
  if (head) sortBy(head, sign === "-" ? -1 : 1);
}
addEventListener("sorted", ({ target }) => remember(`${target.closest("section").id}.sort`, (target.ariaSort === "ascending" ? "+" : "-") + target.textContent));

// `prepare` gives a function from a row's number to its new cells by heading, or to nothing if the row is filtered out.
function table(id, prepare) {
  view(id, section => {
    const heads = [...section.querySelectorAll("th")].map(head => head.textContent), cellsOf = prepare(section);
    for (const row of section.querySelectorAll("tbody tr")) {
      const cells = cellsOf(+row.dataset.row);
      row.hidden = !cells;
      heads.forEach((head, at) => cells?.[head] === undefined || (row.cells[at].firstChild.textContent = cells[head]));
    }
    sortAsChosen(section);
  });
}

table("settings", section => {
  const own = bySetting(finished()), heads = [...section.querySelectorAll("th")].map(head => head.textContent);
  return at => {
    const some = own(...data.rows.settings[at]);
    const cells = figures.filter(name => heads.includes(title(name))).map(name => {
      const values = [...bySplit(some, name).values()];
      return [title(name), [mean(values), Math.sqrt(variance(values) / values.length)].filter(isFinite).map(each => each.toFixed(3)).join(" ± ")];
    });
    return some.length && { ...Object.fromEntries(cells), Splits: groups(some, job => job.split).size };
  };
});

table("paired", section => {
  const pairs = chosenPairs(section);
  return at => {
    const { isShown, isReference, splits, difference, reach } = pairs[at];
    const limits = reach ? ` [${signed(difference - reach)}, ${signed(difference + reach)}]` : "";
    return isShown && { "Difference [95% limits]": isReference ? "reference" : splits ? signed(difference) + limits : "", Splits: splits };
  };
});

table("seeds", () => {
  const numbers = new Set(finished().map(job => job.ensemble_number));
  return at => numbers.has(at) && {};
});

for (const id of Object.keys(data.rows ?? {}).filter(each => /^(ranks|pairwise)-/.test(each))) table(id, section => {
  const settings = new Set(shown.map(job => job.setting));
  section.querySelector(".note").textContent = shown.length < jobs.length
    ? "The filters choose the rows here, but the ranks and tests stay those of the whole sweep: a test of jobs picked by eye would mislead." : "";
  return at => data.rows[id][at].every(setting => settings.has(setting)) && {};
});

view("jobs", section => {
  const deciding = leading.bySkill ? ["brier_skill", "val_brier_skill", "coverage_mae", "ece1", "auroc"]
    : ["cp", "interval_score_std", "integrated_brier", "unbounded", "iw_std", "within_cp", "accepted_share", "accepted_cp", "ece1", "val_cp"];
  const columns = [...deciding, "run.fit_cpu_seconds"].filter(name => figures.includes(name));
  const nameOf = job => `${job.best ? "★ " : ""}${words(job).join(" ") || job.folder || "not yet chosen"}`;
  const cell = (...content) => element("td", {}, element("div", {}, ...content));
  const heads = ["Job", ...columns.slice(0, 2).map(title), "Status", ...columns.slice(2).map(title), "Note"], scroll = section.querySelector(".scroll");
  const { scrollTop, scrollLeft } = scroll;
  section.querySelector("thead").replaceChildren(element("tr", {}, ...heads.map(head => element("th", {}, element("button", {}, head)))));
  section.querySelector("tbody").replaceChildren(...shown.slice(0, MOST_JOBS).map(job => {
    const cells = columns.map(name => cell(short(job[name]) ?? "")), lacksPage = job.status === "done" && !job.page && job.level != null;
    return element("tr", {}, cell(job.page ? element("a", { href: pageOf(job) }, nameOf(job)) : nameOf(job)),
      ...cells.slice(0, 2), cell(job.status), ...cells.slice(2), cell(job.reason ?? "", lacksPage ? redrawCommand(job) : ""));
  }));
  sortAsChosen(section);
  Object.assign(scroll, { scrollTop, scrollLeft });
  section.querySelector(".note").textContent = shown.length > MOST_JOBS ? `The first ${MOST_JOBS} of ${shown.length} jobs are listed.` : "";
});

view("failed", section => {
  const failed = new Map(shown.filter(job => job.status === "failed").map(job => [`log-${job.folder}`, job]));
  for (const [id, job] of failed) if (!byId(id)) section.append(element("details", { id }, element("summary", {}, words(job).join(" ") || job.folder),
    element("pre", {}, [job.reason, job.folder, job.log ?? ""].join("\n"))));
  section.hidden = !failed.size;
  const tasks = new Set(shown.map(job => job.task));
  for (const each of document.querySelectorAll("details")) {
    each.hidden = each.dataset.task ? !tasks.has(each.dataset.task) : !failed.has(each.id);
    if (state.has(each.id)) each.open = state.get(each.id) === "open";
  }
});
addEventListener("click", ({ target }) => {
  const details = target.closest("summary")?.parentNode;
  if (details) remember(details.id, details.open ? "shut" : "open");
});

// The page of a running sweep leaves the reader's place in the address for the finished one.
function returnToPlace() {
  if (!state.has("place")) return;
  const [id, top, inner] = state.get("place").split(" ");
  byId("jobs").querySelector(".scroll").scrollTop = inner;
  scrollTo(0, byId(id) ? scrollY + byId(id).getBoundingClientRect().top - top : 0);
}
returnToPlace();
