// Lists, adds, changes and deletes a function's schedules.

import { keepTyped, resumeDialog } from "../drafts/dialog.js";
import { find, pathOf, remove, request, write } from "../lib/api.js";
import { fill, h, uniqueId } from "../lib/dom.js";
import { localTime, shortTime } from "../lib/format.js";
import { hasStatus } from "../lib/http.js";
import { poll } from "../lib/poll.js";
import { linesAddress, succeeded } from "../lib/records.js";
import { hasRole } from "../lib/roles.js";
import { conflictNotice } from "../parts/conflict.js";
import { ask, cancelButton, openDialog } from "../parts/dialogs.js";
import { settingDifferences } from "../parts/diff.js";
import { badge, notify, perform, recordsAway, Trouble, waiting } from "../parts/feedback.js";
import { field, form, input, methods, nameRule, select } from "../parts/forms.js";
import { card, table } from "../parts/layout.js";
import { statusBadge } from "./invocations.js";

/** @typedef {import("../lib/types.js").Schedule} Schedule */

const presets = { "*/5 * * * *": "Every five minutes", "0 * * * *": "Every hour", "0 3 * * *": "Every day at 03:00 UTC", "0 9 * * 1": "Mondays at 09:00 UTC" };

/** @param {import("../screens/function.js").Subject} subject */
export function schedulesTab(subject) {
  const canEdit = hasRole(subject.caller, "developer");
  const list = table("Schedules", ["Name", "Cron", "Call", "Last runs", "Next runs, in your time", ...(canEdit ? ["Actions"] : [])]);
  const [loading, none] = [waiting("Loading the schedules…"), h("p", { class: "muted", hidden: true }, canEdit ? "None yet. Add one, and Fission calls the function on time." : "None yet.")];
  const trouble = new Trouble("The list is not up to date");
  const noRuns = h("div", { role: "alert" });
  const add = h("button", { class: "primary", onclick: () => edit() }, "Add schedule");
  list.element.hidden = true;

  /** @param {Schedule} [schedule] */
  const edit = (schedule) => openForm(subject.fn.name, schedule, refresh);
  if (canEdit) resumeDialog(edit);
  /** @param {Schedule} schedule */
  async function deleteSchedule({ name, etag }) {
    const deleted = await ask({
      title: `Delete the schedule ${name}?`, consequence: "The function stays, and is no longer called at these times.", verb: "Delete",
      work: () => remove(pathOf("timetriggers", name), etag).finally(refresh),
    });
    if (!deleted) return;
    notify(`Deleted ${name}.`);
    add.focus();
  }
  /** @param {Schedule} one */
  const rowOf = (one) => [
    h("div", {}, h("span", { class: "name" }, one.name), one.project && h("p", { class: "hint" }, `Project ${one.project}`),
      one.last_runs?.[0] && !succeeded(one.last_runs[0]) && h("p", {}, badge("failed", "Last run failed"))),
    h("code", {}, one.cron),
    h("code", {}, `${one.method} ${one.subpath}`),
    lastRunsOf(one, subject.segments),
    one.next_runs.length > 0 ? h("ul", { class: "plain" }, ...one.next_runs.map((at) => h("li", {}, h("time", { datetime: at }, localTime(at))))) : "Never",
    // The tag makes a row differ when its schedule does, so that no button keeps an older one.
    h("div", { class: "actions", "data-etag": one.etag },
      h("button", { class: "small", "aria-label": `Edit ${one.name}`, "data-key": `edit ${one.name}`, onclick: () => edit(one) }, "Edit"),
      h("button", { class: "small danger", "aria-label": `Delete ${one.name}`, "data-key": `delete ${one.name}`, onclick: () => deleteSchedule(one) }, "Delete")),
  ];

  const element = card("Schedules", trouble.element, noRuns, loading, none, h("div", { class: "schedules" }, list.element), canEdit && h("div", { class: "actions" }, add));
  const refresh = poll({
    signal: subject.signal, within: element, pause: () => 5000, report: trouble.report,
    load: (signal) => request("GET", `${subject.path}/timetriggers`, { signal }),
    show: (/** @type {Schedule[]} */ schedules) => {
      loading.remove();
      [none.hidden, list.element.hidden] = [schedules.length > 0, schedules.length === 0];
      list.show(schedules.map(rowOf));
      const cause = schedules.find((one) => one.last_runs_error)?.last_runs_error;
      fill(noRuns, cause && recordsAway(cause));
    },
  });
  return element;
}

/**
 * @param {Schedule} schedule
 * @param {string[]} segments The function's path in the page's address.
 */
function lastRunsOf({ name, last_runs = [], last_runs_error }, segments) {
  if (last_runs.length === 0) return h("span", { class: "muted" }, last_runs_error ? "Not known for now" : "None on record");
  return h("ul", { class: "plain runs", "aria-label": `Last runs of ${name}` }, ...last_runs.map((run) => h("li", {},
    h("a", { href: linesAddress(segments, run.id), "data-key": run.id }, h("time", { datetime: run.time }, shortTime(run.time))),
    statusBadge(run), run.reason && h("span", { class: "hint" }, run.reason))));
}

/**
 * @param {string} functionName
 * @param {Schedule | undefined} schedule The one to change, if any.
 * @param {() => Promise<void>} refresh
 */
function openForm(functionName, schedule, refresh) {
  const presetsId = uniqueId();
  const name = input({ ...nameRule, maxlength: 63, value: schedule?.name });
  const cron = input({ required: true, list: presetsId, placeholder: "*/5 * * * *", value: schedule?.cron });
  const method = select([...new Set([schedule?.method ?? "POST", ...methods])]);
  const subpath = input({ required: true, value: schedule?.subpath ?? "/" });
  const trouble = new Trouble("The schedule was not saved");
  const button = h("button", { class: "primary" }, "Save");
  const typed = () => ({ cron: cron.value, method: method.value, subpath: subpath.value });
  let etag = schedule?.etag;
  /** @type {Schedule} What was saved elsewhere, once a save has been refused. */
  let theirs;

  const save = () => perform(button, "Saving…", trouble, async () => {
    const [path, body] = [pathOf("timetriggers", name.value), { name: name.value, functionName, ...typed() }];
    const tookEffect = async () => {
      const stored = await find(path);
      return Boolean(stored) && textOf(stored) === textOf(body);
    };
    try {
      await (etag ? write("PUT", path, { body, etag }, tookEffect) : write("POST", "timetriggers", { body }, tookEffect));
    } catch (error) {
      if (etag && hasStatus(error, 404)) {
        etag = undefined;
        throw new Error("it was deleted elsewhere. Save again to make it anew.", { cause: error });
      }
      if (!hasStatus(error, 412)) throw error;
      theirs = await request("GET", path);
      conflict.hidden = false;
      return;
    }
    dialog.close();
    notify(`Saved ${body.name}.`);
    refresh();
  });
  const settle = () => {
    [etag, conflict.hidden] = [theirs.etag, true];
    button.focus();
  };
  const conflict = conflictNotice({
    title: "This schedule was changed elsewhere",
    compare: () => ({ changes: settingDifferences(theirs.name, textOf(theirs), textOf(typed())) }),
    reload: () => {
      if (![...method.options].some(({ value }) => value === theirs.method)) method.append(h("option", {}, theirs.method));
      [cron.value, method.value, subpath.value] = [theirs.cron, theirs.method, theirs.subpath];
      settle();
    },
    overwrite: () => {
      settle();
      save();
    },
  });
  const dialog = openDialog(schedule ? `Edit ${schedule.name}` : "Add schedule",
    form(save,
      schedule?.project && h("p", { class: "note" }, `It comes from the file of the project ${schedule.project}, whose next deploy overwrites what you change here.`),
      !schedule && field("Name", name, nameRule.title),
      field("Cron", cron, "Minute, hour, day, month and weekday, in UTC. Or one like @every 1h."),
      h("datalist", { id: presetsId }, ...Object.entries(presets).map(([value, label]) => h("option", { value, label }))),
      h("div", { class: "columns" }, field("Method", method), field("Path", subpath)),
      conflict, trouble.element,
      h("div", { class: "actions" }, cancelButton(), button)));
  keepTyped(dialog, schedule, [name, cron, method, subpath]);
}

/** @param {Pick<Schedule, "cron" | "method" | "subpath">} schedule */
function textOf({ cron, method, subpath }) {
  return `Cron: ${cron}\nMethod: ${method}\nPath: ${subpath}\n`;
}
