// A page on file:// may not fetch, but it may load a script. The sweep rewrites that one, and removes it at its end.
const PAUSE = 2000, SILENCE = 60000;
let latest = data.progress, heardAt = Math.min(1000 * latest.written, Date.now()), wasThere = false;
// Back may bring this page from the browser's cache, after the finished one has replaced it.
const isFromHistory = performance.getEntriesByType("navigation")[0]?.type === "back_forward";

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  return minutes < 1 ? "Less than a minute" : minutes < 120 ? `About ${minutes} min` : `About ${Math.round(minutes / 60)} hours`;
}

function progressed(progress) {
  // After the first reading, this machine's own clock counts, as the sweep's may differ from it.
  if (progress.written !== latest.written) heardAt = wasThere ? Date.now() : Math.min(1000 * progress.written, Date.now());
  [latest, wasThere] = [progress, true];
}

function showProgress() {
  const { counts: { done, running, failed, waiting }, left, ended } = latest, silent = Date.now() - heardAt > SILENCE, stopped = silent || ended;
  const lines = latest.jobs.map(job => stopped && job.status === "running" ? { ...job, status: "unfinished" } : job);
  if (JSON.stringify(lines) !== JSON.stringify(jobs)) load(lines);
  const counts = `${done} finished, ${running} ${stopped ? "unfinished" : "running"}, ${failed} failed, ${waiting} ${stopped ? "not started" : "waiting"}.`;
  const outlook = silent ? `Nothing has been heard from the sweep since ${new Date(heardAt).toLocaleString()}, so it has probably stopped. Its own command resumes it, and this one sums up what has finished:`
    : ended ? "The sweep has ended, and is writing its summary."
      : left === null ? "The time left is known once a job has ended." : `${duration(left)} left, at the pace so far.`;
  if (byId("progress").textContent !== counts) byId("progress").textContent = counts;
  if (byId("outlook").firstChild?.data !== outlook) byId("outlook").replaceChildren(outlook, silent ? redrawCommand() : "");
  Object.assign(document.querySelector("progress"), { max: done + running + failed + waiting || 1, value: done + failed });
}

function reloadInPlace() {
  const sections = [...document.querySelectorAll("section:not([hidden])")], top = each => each.getBoundingClientRect().top;
  const section = scrollY ? sections.findLast(each => top(each) < 0.75 * innerHeight) : null;
  remember("place", [section?.id ?? "top", section ? Math.round(top(section)) : 0, byId("jobs").querySelector(".scroll").scrollTop].join(" "));
  history.scrollRestoration = "manual";
  location.reload();
}

function poll() {
  const script = element("script", { src: `./progress.js?${Date.now()}` });
  script.onload = script.onerror = ({ type }) => {
    script.remove();
    if (type === "error" && (wasThere || isFromHistory)) return reloadInPlace();
    showProgress();
    setTimeout(poll, PAUSE);
  };
  document.head.append(script);
}
poll();
